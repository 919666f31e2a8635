// A graph in Graphviz's language, with a frame around the ops of each kernel. An op that several kernels
// compute stands in each of them.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <ranges>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/plan.h"
#include "lazuli/runtime/print.h"

namespace lazuli::plan {
namespace {

constexpr char kDrawingStart[] = R"(digraph {
graph [fontname=Helvetica, fontsize=11, labeljust=l, nodesep=0.2, ranksep=0.25]
node [fontname=Helvetica, fontsize=10, shape=box, height=0.25, style="rounded,filled", fillcolor=white]
edge [arrowsize=0.6]
)";
constexpr char kKernelLook[] = R"(style="rounded,filled"; color="#26619c"; fillcolor="#eef4fb")";
constexpr char kBodyLook[] = R"(style="rounded,filled,dashed"; fillcolor=white)";
constexpr char kFusedLook[] = "";
constexpr char kStoredLook[] = R"(, fillcolor="#b7d0ec")";
constexpr char kTerminalLook[] = R"(, style=filled, fillcolor="#e8e8e8")";

// Graphviz reads backslash escapes and HTML entities in a label.
std::string dot_label(const std::vector<std::string>& lines) {
  const auto escape = [](std::string* out, const std::string& line) {
    for (const char c : line) {
      if (c == '"' || c == '\\') *out += '\\';
      *out += absl::ascii_iscntrl(c) ? ' ' : c;
      if (c == '&') *out += "amp;";
    }
  };
  return absl::StrCat("label=\"", absl::StrJoin(lines, "\\n", escape), "\"");
}

std::string op_title(const ir::Node& node) {
  if (node.op() == Op::kConstant && node.type().rank() == 0) return lazuli::to_string(node.literal());
  const ir::OpInfo& op = ir::info(node.op());
  if (!ir::contains(op.attributes, ir::Attr::kCombiner)) return std::string(op.name);
  return absl::StrFormat("%s %s", op.name, ir::name_of(node.combiner()));
}

std::string step_title(const Step& step) {
  if (step.kind == Step::Kind::kWhile) return "while";
  return step.kind == Step::Kind::kCase ? "case" : absl::StrCat("kernel", step.number);
}

std::string terminal_title(const std::string& name, const char* kind, size_t position) {
  return name.empty() ? absl::StrCat(kind, " ", position) : name;
}

// A step that stores nodes, with the steps that only prepare for it, such as the blocks of a long reduction.
struct Frame {
  const Step* last_step;
  std::string title;
  ir::Values stored;
};

std::vector<Frame> frames_of(const Workspace& workspace, const ir::Graph& graph, const Block& block) {
  absl::flat_hash_map<const ir::Node*, ir::NodePtr> unclaimed;
  for (const ir::NodePtr& node : graph.nodes()) unclaimed[node.get()] = node;
  absl::flat_hash_map<BufferId, size_t> next_user;
  std::vector<Frame> frames;
  for (const Step& step : std::views::reverse(block.steps)) {
    if (step.kind == Step::Kind::kCheck) continue;
    ir::Values stored;
    size_t place = frames.size();
    for (const BufferId buffer : step.writes()) {
      if (auto entry = unclaimed.extract(workspace.buffers[buffer].node)) stored.push_back({entry.mapped()});
      if (next_user.contains(buffer)) place = next_user[buffer];
    }
    if (stored.empty() && place < frames.size()) {
      frames[place].title.insert(0, step_title(step) + ", ");
    } else {
      place = frames.size();
      frames.push_back({&step, step_title(step), std::move(stored)});
    }
    for (const BufferId buffer : step.needs(workspace.exprs)) next_user[buffer] = place;
    for (const BufferId buffer : step.writes()) next_user[buffer] = place;
  }
  std::ranges::reverse(frames);
  return frames;
}

struct Canvas {
  std::string boxes;
  std::string arrows;  // These come last, since naming a box inside a frame would move it there.
  int next_id = 0;
};

// Draws one graph or body. A null frame stands for the space outside all frames.
class BlockDrawer {
 public:
  BlockDrawer(const Workspace& workspace, Canvas& canvas) : workspace_(workspace), canvas_(canvas) {}

  void draw(const ir::Graph& graph, const Block& block) {
    const std::vector<Frame> frames = frames_of(workspace_, graph, block);
    for (const Frame& frame : frames) {
      for (const ir::Value& value : frame.stored) homes_[value.node.get()] = &frame;
    }
    for (size_t i = 0; const ir::Parameter& parameter : graph.parameters()) {
      homes_[parameter.value.node.get()] = nullptr;
      add_box(id_of(*parameter.value.node, nullptr),
              {terminal_title(parameter.name, "argument", i++), parameter.value.type().to_string()},
              kTerminalLook);
    }
    for (const Frame& frame : frames) draw_frame(frame);

    ir::Values results;
    for (const ir::Output& output : graph.outputs()) {
      const int id = canvas_.next_id++;
      add_box(id, {terminal_title(output.name, "result", results.size())}, kTerminalLook);
      add_arrow(id_of(*output.value.node, nullptr), id);
      results.push_back(output.value);
    }
    draw_ops(results, nullptr);
  }

 private:
  void draw_frame(const Frame& frame) {
    open_cluster(frame.title, kKernelLook);
    if (frame.stored.empty()) {
      add_box(canvas_.next_id++, {"copy"}, kStoredLook);
    } else {
      draw_ops(frame.stored, &frame);
      draw_bodies(*frame.stored.front().node, *frame.last_step);
    }
    canvas_.boxes += "}\n";
  }

  void draw_bodies(const ir::Node& node, const Step& step) {
    for (size_t i = 0; i < step.blocks.size(); ++i) {
      const char* loop_part = i == 0 ? "condition" : "body";
      open_cluster(step.kind == Step::Kind::kWhile ? loop_part : absl::StrCat("branch ", i), kBodyLook);
      BlockDrawer(workspace_, canvas_).draw(*node.bodies()[i], step.blocks[i]);
      canvas_.boxes += "}\n";
    }
  }

  // The roots, and all that they need up to the nodes that are stored elsewhere.
  void draw_ops(const ir::Values& roots, const Frame* frame) {
    const auto belongs = [&](const ir::Node& node) {
      return node.op() != Op::kParameter && home_of(node, frame) == frame;
    };
    for (const ir::NodePtr& node : ir::post_order(roots, belongs)) {
      const int id = id_of(*node, frame);
      std::vector<std::string> lines = {op_title(*node)};
      const bool is_stored = homes_.contains(node.get());
      if (is_stored) {
        for (const ir::Type& type : node->types()) lines.push_back(type.to_string());
      }
      add_box(id, lines, is_stored ? kStoredLook : kFusedLook);
      for (const ir::Value& operand : node->operands()) add_arrow(id_of(*operand.node, frame), id);
    }
  }

  const Frame* home_of(const ir::Node& node, const Frame* reader) const {
    const auto found = homes_.find(&node);
    return found == homes_.end() ? reader : found->second;
  }

  int id_of(const ir::Node& node, const Frame* reader) {
    const auto [entry, is_new] = ids_.try_emplace(std::pair(&node, home_of(node, reader)), canvas_.next_id);
    if (is_new) ++canvas_.next_id;
    return entry->second;
  }

  void open_cluster(const std::string& title, const char* look) {
    absl::StrAppend(&canvas_.boxes, "subgraph cluster", canvas_.next_id++, " {\n", dot_label({title}), "; ",
                    look, "\n");
  }

  void add_box(int id, const std::vector<std::string>& lines, const char* look) {
    absl::StrAppend(&canvas_.boxes, "n", id, " [", dot_label(lines), look, "]\n");
  }

  void add_arrow(int from, int to) { absl::StrAppend(&canvas_.arrows, "n", from, " -> n", to, "\n"); }

  const Workspace& workspace_;
  Canvas& canvas_;
  absl::flat_hash_map<const ir::Node*, const Frame*> homes_;  // Of the parameters and the stored nodes.
  absl::flat_hash_map<std::pair<const ir::Node*, const Frame*>, int> ids_;
};

}  // namespace

std::string draw(const Plan& plan, const ir::Graph& graph) {
  Canvas canvas;
  BlockDrawer(plan.workspace, canvas).draw(graph, plan.main);
  return absl::StrCat(kDrawingStart, canvas.boxes, canvas.arrows, "}\n");
}

}  // namespace lazuli::plan
