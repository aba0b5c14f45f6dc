/* The ESP8266 has these in its ROM, so its libgcc lacks them. The address only has to be within a call's reach. */
rom_routine = 0x401ff000;
PROVIDE(__adddf3 = rom_routine);
PROVIDE(__divdf3 = rom_routine);
PROVIDE(__divsi3 = rom_routine);
PROVIDE(__extendsfdf2 = rom_routine);
PROVIDE(__fixdfsi = rom_routine);
PROVIDE(__floatsidf = rom_routine);
PROVIDE(__muldf3 = rom_routine);
PROVIDE(__muldi3 = rom_routine);
PROVIDE(__subdf3 = rom_routine);
PROVIDE(__truncdfsf2 = rom_routine);
PROVIDE(__udivdi3 = rom_routine);
PROVIDE(__udivsi3 = rom_routine);
PROVIDE(__umoddi3 = rom_routine);
PROVIDE(__umodsi3 = rom_routine);
