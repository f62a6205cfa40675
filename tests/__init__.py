"""The test suite. Its directories mirror the package."""
