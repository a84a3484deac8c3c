# Driven by reactor-rdma/pom.xml, which passes JAVA_HOME and OUTPUT_ROOT.
cmake_minimum_required(VERSION 3.18)
project(reactor_rdma C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${OUTPUT_ROOT}/linux-${CMAKE_SYSTEM_PROCESSOR}")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-O2 -Wall -Wextra -Wshadow -Werror)
# nodelete: a poller's thread is still in this code when its class loader can be collected.
add_link_options(-O2 LINKER:-z,defs LINKER:-z,nodelete LINKER:-z,noexecstack)
include_directories(include)

option(SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer, for the tests" OFF)
if(SANITIZE)
  add_compile_options(-g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all)
  # Beside libasan, a libubsan whose symbols are visible ignores its log_path.
  add_link_options(-fsanitize=address,undefined -static-libubsan LINKER:--exclude-libs,ALL)
else()
  # The hot path runs through several small files.
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

find_package(Threads REQUIRED)

file(GLOB jni_sources CONFIGURE_DEPENDS jni/*.c)
file(GLOB core_sources CONFIGURE_DEPENDS memory/*.c poller/*.c transport/shm/*.c)
set(socket_sources transport/common/epoll_channel.c transport/common/acceptor.c)
add_library(reactor_rdma SHARED ${jni_sources} ${core_sources} ${socket_sources})
target_link_libraries(reactor_rdma PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Every native method takes an environment and a class, used or not.
set_source_files_properties(${jni_sources} PROPERTIES COMPILE_OPTIONS
  "-Wno-unused-parameter;-isystem;${JAVA_HOME}/include;-isystem;${JAVA_HOME}/include/linux")

# Shared objects of their own, so that the rest loads where these libraries are absent.
find_library(IBVERBS ibverbs)
find_library(RDMACM rdmacm)
if(NOT IBVERBS OR NOT RDMACM)
  message(FATAL_ERROR "The build needs libibverbs and librdmacm: install libibverbs-dev and librdmacm-dev")
endif()
file(GLOB verbs_sources CONFIGURE_DEPENDS transport/verbs/*.c)
add_library(reactor_rdma_verbs SHARED ${verbs_sources} transport/common/address.c)
target_link_libraries(reactor_rdma_verbs PRIVATE ibverbs rdmacm Threads::Threads ${CMAKE_DL_LIBS})

find_library(FABRIC fabric)
if(NOT FABRIC)
  message(FATAL_ERROR "The build needs libfabric: install libfabric-dev")
endif()
file(GLOB fabric_sources CONFIGURE_DEPENDS transport/fabric/*.c transport/common/*.c)
add_library(reactor_rdma_fabric SHARED ${fabric_sources})
target_link_libraries(reactor_rdma_fabric PRIVATE fabric Threads::Threads)
