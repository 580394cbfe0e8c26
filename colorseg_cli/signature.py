"""Every picture that colorseg writes says so in its header. Only such files are ever replaced or deleted."""

SOFTWARE = "written by colorseg"
HEADER_BYTES = 1024


def is_signed(path: str) -> bool:
    with open(path, "rb", buffering=0) as file:
        return SOFTWARE.encode() in file.read(HEADER_BYTES)
