"""Setting a project up: init and the demo."""
