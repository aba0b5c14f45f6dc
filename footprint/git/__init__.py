"""The only code that runs git. Other packages call named methods and never spell a git command."""
