"""Files on a disk or in a bucket: locations, atomic writes, records, tables and subtitles."""
