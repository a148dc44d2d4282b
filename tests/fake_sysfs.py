"""A sysfs tree in a temporary folder, with the links that the kernel makes."""


def write_files(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (folder / name).write_text(f"{value}\n")


def add_chip(sysfs, link, address, **files):
    """An I2C chip at `address`, listed at `link`. Returns its real folder."""
    link = sysfs / link
    folder = sysfs / "devices/platform/soc/3f804000.i2c/i2c-1" / address / link.name
    write_files(folder, **files)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(folder)
    return folder
