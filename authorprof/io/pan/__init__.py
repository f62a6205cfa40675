"""PAN's formats: author files, truth files and runs, in directories or zip archives."""
