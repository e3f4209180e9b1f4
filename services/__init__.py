"""Operations on crawls, which the command, the dashboard, the Python API and the tasks all call."""
