// A calculator's expression graph. It knows nothing of npufuse, and keeps its cells in no particular order.
#pragma once

#include <cstddef>
#include <list>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace calc {

enum class kind { variable, number, add, subtract, multiply, negate, multiply_add, show };

struct cell {
  kind what;
  std::vector<cell*> operands;
  std::string name{};  // of a variable
  double number = 0;
  std::list<cell*> readers{};                         // one entry for each use
  std::vector<std::list<cell*>::iterator> entries{};  // this cell's own, among each operand's readers
  std::list<cell*>::iterator place{};
};

class sheet {
 public:
  sheet() = default;
  sheet(const sheet&) = delete;
  sheet& operator=(const sheet&) = delete;
  ~sheet() {
    for (const cell* one : cells_) delete one;
  }

  const std::list<cell*>& cells() const { return cells_; }

  cell* make(kind what, std::vector<cell*> operands) {
    cell* const made = new cell{what, std::move(operands)};
    made->place = cells_.insert(cells_.begin(), made);
    for (cell* operand : made->operands) made->entries.push_back(operand->readers.insert(operand->readers.end(), made));
    return made;
  }
  cell* variable(std::string name) {
    cell* const made = make(kind::variable, {});
    made->name = std::move(name);
    return made;
  }
  cell* number(double value) {
    cell* const made = make(kind::number, {});
    made->number = value;
    return made;
  }

  void remove(cell* unread) {
    for (std::size_t i = 0; i < unread->operands.size(); ++i) unread->operands[i]->readers.erase(unread->entries[i]);
    cells_.erase(unread->place);
    delete unread;
  }

 private:
  std::list<cell*> cells_;
};

inline void redirect(cell* from, cell* to) {
  for (cell* reader : from->readers) {
    for (cell*& operand : reader->operands) operand = operand == from ? to : operand;
  }
  to->readers.splice(to->readers.end(), from->readers);
}

inline std::string formula(const cell* top) {
  if (top->what == kind::variable) return top->name;
  if (top->what == kind::number) return (std::ostringstream() << top->number).str();
  const char* const names[] = {"", "", "add", "subtract", "multiply", "negate", "multiply_add", "show"};
  std::string text = names[static_cast<int>(top->what)];
  for (const cell* const& operand : top->operands) {
    text.append(&operand == top->operands.data() ? "(" : ", ").append(formula(operand));
  }
  return text + ")";
}

}  // namespace calc
