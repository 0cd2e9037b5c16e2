/* LLVM's C++ demangler, made to spell names as libiberty does. It parses a symbol to a tree whose
 * nodes we make, and prints that tree without any limit. */
#define NDEBUG /* it asserts things about the symbol, which is untrusted */
#include <llvm/Demangle/ItaniumDemangle.h>

extern "C" {
#include "base/base.h"
#include "demangle.h"
}

using namespace llvm::itanium_demangle;

namespace
{

template <typename Type, typename... Others>
constexpr bool is_one_of = (std::is_same_v<Type, Others> || ...);

/* At most how much printing a node takes. Back references share nodes, so it can be enormous. */
struct Cost {
    double steps = 1;
    size_t longest_pack = 1; /* of those that an expansion further up would repeat it for */
};

Cost operator+(Cost a, Cost b)
{
    return {a.steps + b.steps, std::max(a.longest_pack, b.longest_pack)};
}

/* A conversion operator may refer to a template argument that comes later. */
constexpr double FORWARD_STEPS = 1024, MOST_STEPS = 16 * LONGEST_READABLE;

/* It comes before each allocation. */
struct alignas(max_align_t) Block {
    Block *previous;
    Cost cost;
    const ForwardTemplateReference *forward; /* if that is what follows */
};

template <typename Part> Cost cost_of(const Part &part)
{
    Cost cost;

    if constexpr (std::is_same_v<Part, NodeArray>) {
        for (const Node *node : part)
            cost = cost + cost_of(node);
    } else if constexpr (std::is_convertible_v<Part, const Node *>) {
        if (const Node *node = part)
            cost = reinterpret_cast<const Block *>(node)[-1].cost;
    } else if constexpr (std::is_same_v<Part, std::string_view>) {
        cost.steps += (double)part.size();
    }
    return cost;
}

/* {lambda(int)#1} or {unnamed type#1}. The first has no number in the symbol, and the second 0. */
class Unnamed final : public Node
{
    bool is_lambda;
    NodeArray parameters;
    unsigned number = 0;

  public:
    Unnamed(bool is_lambda_, NodeArray parameters_, std::string_view digits)
        : Node(KUnnamedTypeName), is_lambda(is_lambda_), parameters(parameters_)
    {
        for (char digit : digits)
            number = 10 * number + (unsigned)(digit - '0');
        number += digits.empty() ? 1 : 2;
    }

    void printLeft(OutputBuffer &out) const override
    {
        out += is_lambda ? "{lambda(" : "{unnamed type";
        parameters.printWithComma(out);
        out << (is_lambda ? ")#" : "#") << number << '}';
    }
};

/* With spaces, as in `operator< <vector<int> >`. */
class SpacedArguments final : public Node
{
    const Node *arguments;

  public:
    SpacedArguments(const Node *arguments_) : Node(KTemplateArgs), arguments(arguments_)
    {
    }

    void printLeft(OutputBuffer &out) const override
    {
        if (!out.empty() && out.back() == '<')
            out += ' ';
        arguments->print(out);
        if (out.getBuffer()[out.getCurrentPosition() - 2] == '>')
            out.insert(out.getCurrentPosition() - 1, " ", 1);
    }
};

class Allocator
{
    Block *last = nullptr;

    void *allocate(size_t size, Cost cost)
    {
        last = new (must_alloc(1, sizeof *last + size)) Block{last, cost, nullptr};
        return last + 1;
    }

    template <typename Type, typename... Parts> Type *make(Parts... parts)
    {
        Cost cost = (Cost() + ... + cost_of(parts));

        if constexpr (std::is_same_v<Type, ParameterPack>) /* it prints one of its elements */
            for (NodeArray elements : {parts...})
                cost.longest_pack = std::max(cost.longest_pack, elements.size());
        if constexpr (is_one_of<Type, ParameterPackExpansion, SizeofParamPackExpr, FoldExpr>)
            cost = {cost.steps * (double)cost.longest_pack};
        if constexpr (std::is_same_v<Type, ForwardTemplateReference>)
            cost.steps += FORWARD_STEPS;

        Type *node = new (allocate(sizeof(Type), cost)) Type(parts...);
        if constexpr (std::is_same_v<Type, ForwardTemplateReference>)
            last->forward = node;
        return node;
    }

    /* Without its return type, attributes and requires-clause. */
    Node *make_function(const Node *, const Node *name, NodeArray parameters, const Node *,
                        const Node *, Qualifiers qualifiers, FunctionRefQual reference)
    {
        return make<FunctionEncoding>(nullptr, name, parameters, nullptr, nullptr, qualifiers,
                                      reference);
    }

    Node *make_lambda(NodeArray, const Node *, NodeArray parameters, const Node *,
                      std::string_view number)
    {
        return make<Unnamed>(true, parameters, number);
    }

    Node *make_arguments(NodeArray arguments, const Node *)
    {
        return make<SpacedArguments>(make<TemplateArgs>(arguments, nullptr));
    }

  public:
    ~Allocator()
    {
        while (last)
            free(std::exchange(last, last->previous));
    }

    template <typename Type, typename... Parts> Node *makeNode(Parts... parts)
    {
        if constexpr (std::is_same_v<Type, FunctionEncoding>)
            return make_function(parts...);
        else if constexpr (std::is_same_v<Type, ClosureTypeName>)
            return make_lambda(parts...);
        else if constexpr (std::is_same_v<Type, TemplateArgs>)
            return make_arguments(parts...);
        else if constexpr (std::is_same_v<Type, UnnamedTypeName>)
            return make<Unnamed>(false, NodeArray(), parts...);
        else if constexpr (std::is_same_v<Type, MemberLikeFriendName>)
            return make<NestedName>(parts...);
        else
            return make<Type>(parts...);
    }

    void *allocateNodeArray(size_t count)
    {
        return allocate(count * sizeof(void *), {});
    }

    bool may_print(const Node *root) const
    {
        for (const Block *block = last; block; block = block->previous) {
            if (!block->forward)
                continue;

            Cost cost = cost_of(block->forward->Ref);
            if (!block->forward->Ref || cost.steps > FORWARD_STEPS || cost.longest_pack > 1)
                return false;
        }
        return cost_of(root).steps <= MOST_STEPS;
    }
};

struct Parser : AbstractManglingParser<Parser, Allocator> {
    using AbstractManglingParser::AbstractManglingParser;

    /* LLVM would call a template parameter T within a constraint, and so wherever the symbol refers
     * back to that. */
    Node *parseConstraintExpr()
    {
        return parseExpr();
    }

    /* It is T where its argument is not known. LLVM would give up, as on a lambda in a function. */
    Node *parseTemplateParam()
    {
        const char *start = First;

        if (Node *argument = AbstractManglingParser::parseTemplateParam())
            return argument;
        return First > start && First[-1] == '_'
                   ? make<NameType>(std::string_view(start, (size_t)(First - 1 - start)))
                   : nullptr;
    }
};

} // namespace

char *demangle_cxx_by_llvm(const char *symbol, bool with_parameters)
{
    if (strlen(symbol) > LONGEST_MANGLED)
        return nullptr;

    Parser parser(symbol, symbol + strlen(symbol));
    const Node *root = parser.parse(with_parameters);
    OutputBuffer out;
    if (!root || !parser.ASTAllocator.may_print(root))
        return nullptr;
    root->print(out);
    out += '\0';
    if (out.getCurrentPosition() <= LONGEST_READABLE)
        return out.getBuffer();
    free(out.getBuffer());
    return nullptr;
}
