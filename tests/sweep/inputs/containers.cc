// Work for a C++ compiler, and then for the unwinder: templates, threads and exceptions.
#include <algorithm>
#include <future>
#include <iostream>
#include <map>
#include <numeric>
#include <sstream>
#include <vector>

static long parse(const std::string &text) {
  std::istringstream stream(text);
  long value = 0;
  if (!(stream >> value))
    throw std::invalid_argument(text);
  return value;
}

int main() {
  std::map<std::string, std::vector<long>> groups;
  for (const char *text : {"3", "x", "14", "15", "y", "92"}) {
    try {
      groups["numbers"].push_back(parse(text));
    } catch (const std::logic_error &error) {
      groups[error.what()].push_back(1);
    }
  }
  for (auto &group : groups) {
    std::sort(group.second.rbegin(), group.second.rend());
    std::cout << group.first << std::accumulate(group.second.begin(), group.second.end(), 0.5);
  }
  try {
    std::async(std::launch::async, [&] { return groups.at("absent"); }).get();
  } catch (const std::out_of_range &) {
    std::cout << " caught\n";
  }
}
