# Zephyr spells __FILE__ from the workspace's top, and a private checkout is not below that. This module, which
# has no code, spells the checkout's files as those of the user's clone. Of several such options the last wins.
function(footprint_map_paths)
  get_target_property(options zephyr_interface INTERFACE_COMPILE_OPTIONS)
  if(DEFINED ENV{FOOTPRINT_PATH_MAP} AND options MATCHES "-fmacro-prefix-map=[^;]*=WEST_TOPDIR")
    target_compile_options(zephyr_interface INTERFACE "-fmacro-prefix-map=$ENV{FOOTPRINT_PATH_MAP}")
  endif()
endfunction()

cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL footprint_map_paths)
