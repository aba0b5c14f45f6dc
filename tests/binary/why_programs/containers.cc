// Pulls in the C++ library: containers, strings, exceptions and RTTI.
#include <functional>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

int main(int count, char **arguments) {
  std::map<std::string, std::function<int(int)>> actions{{"twice", [](int x) { return 2 * x; }}};
  std::ostringstream text;
  try {
    text << actions.at(arguments[0])(count) << 1.5 * count;
  } catch (const std::exception &error) {
    text << error.what();
  }
  return text.str().size();
}
