import sys
from pathlib import Path

if __name__ == "__main__":
    # `python -m` puts the working folder first on the import path, and it may be anyone's.
    if not sys.flags.safe_path and sys.path[0] == str(Path.cwd()):
        del sys.path[0]
    from featsift.cli.main import program

    program()
