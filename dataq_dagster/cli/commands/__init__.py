"""One module for each `dataq` command, named after it and holding its `command`."""
