"""What a captioner is, the base classes that methods build on, and captioning with one."""
