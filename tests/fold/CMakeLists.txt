tutti_mpi_program(large_arrays large_arrays.c)

function(tutti_annotated_program name compiler source)
  add_custom_command(OUTPUT ${name} DEPENDS ${source} tutti tutti_annotations
    COMMAND tutti ${compiler} -O1 -Wall -Werror ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name} ${ARGN})
endfunction()
tutti_annotated_program(annotated_c cc annotated.c)
tutti_annotated_program(annotated_cxx c++ annotated.cc)
tutti_annotated_program(annotated_fortran fort annotated.f90)
add_custom_target(annotated_programs DEPENDS annotated_c annotated_cxx annotated_fortran)

tutti_test(fold nlohmann_json::nlohmann_json)
add_dependencies(fold_test tutti tutti_rank_aliases large_arrays annotated_programs)
