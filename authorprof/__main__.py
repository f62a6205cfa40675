"""`python -m authorprof` is the `authorprof` command."""

from authorprof.cli import main

if __name__ == "__main__":
    main()
