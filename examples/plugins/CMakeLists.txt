# A project of its own, which needs only an installed Trimtab. See docs/plugins.md.
cmake_minimum_required(VERSION 3.22)
project(ExamplePlugins VERSION 1.0.0 LANGUAGES CXX)

find_package(Trimtab REQUIRED)

trimtab_add_plugin(prefer_label prefer_label.cpp)
