"""The `bodydyn` command."""
