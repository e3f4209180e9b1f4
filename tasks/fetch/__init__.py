"""The fetch stage: dispatcher, downloader and domain slots."""
