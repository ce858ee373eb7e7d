# cmake -S . -B build -DCMAKE_PREFIX_PATH=FOLDER_OF_THE_SDK && cmake --build build
cmake_minimum_required(VERSION 3.24)
project(beside_onnx CXX)

find_package(graft 0.1 REQUIRED)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

add_executable(beside_onnx beside_onnx.cc)
target_link_libraries(beside_onnx graft::graft onnx onnx_proto protobuf::libprotobuf)
