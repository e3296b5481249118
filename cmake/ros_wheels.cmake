# Given as CMAKE_PROJECT_INCLUDE when ROS comes from wheels. CMake refuses two kinds of include
# folder on the Python generator's targets: those of the machine that built the wheels, and, for
# export, NumPy's in .venv, which lies inside the source folder.
function(mend_python_include_directories)
  get_directory_property(imported IMPORTED_TARGETS)
  list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
  set_property(TARGET ${imported} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")

  set(own ${PROJECT_NAME}__rosidl_generator_py)
  get_target_property(folders ${own} INTERFACE_INCLUDE_DIRECTORIES)
  set_property(TARGET ${own} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${folders}>")
endfunction()

cmake_language(DEFER CALL mend_python_include_directories)
