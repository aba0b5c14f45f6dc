# Included after each project(). The flag goes first, so a project that names its own map keeps it.
foreach(footprint_language C CXX)
  set(footprint_rule CMAKE_${footprint_language}_LINK_EXECUTABLE)
  if(CMAKE_${footprint_language}_COMPILER_ID MATCHES "^(GNU|Clang)$" AND NOT APPLE
     AND NOT "${${footprint_rule}}" MATCHES "-Map")
    string(REPLACE "_COMPILER> " "_COMPILER> -Xlinker -Map -Xlinker <TARGET>.map "
           ${footprint_rule} "${${footprint_rule}}")
  endif()
endforeach()
