"""The parse stage, and its killable parser processes."""
