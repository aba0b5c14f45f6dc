"""The functions of the C library that only read some of their arguments."""

# A letter for each argument: w if it is written through or kept, r if not. Any further arguments are only read.
_READERS = {
    "wrr": "memcpy memmove strncpy strncat strlcpy strlcat __aeabi_memcpy __aeabi_memcpy4 __aeabi_memcpy8 "
    "__aeabi_memmove __aeabi_memmove4 __aeabi_memmove8 __memcpy_chk strcpy strcat memset __aeabi_memset "
    "__aeabi_memclr __aeabi_memclr4 __aeabi_memclr8 fprintf sprintf snprintf siprintf sniprintf",
    "r": "memcmp strcmp strncmp strcasecmp strncasecmp strlen strnlen strspn strcspn atoi atol puts putchar "
    "printf iprintf __printf_chk exit abort __stack_chk_fail",
    "rw": "fputs fputc putc",
    "rrrw": "fwrite",
}
WRITTEN_ARGUMENTS = {
    name: tuple(number for number, letter in enumerate(letters) if letter == "w")
    for letters, names in _READERS.items()
    for name in names.split()
}
