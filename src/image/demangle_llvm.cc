/* LLVM's C++ demangler, made to spell names as libiberty does. */
#define NDEBUG /* it asserts things about the symbol, which is untrusted */
#include <llvm/Demangle/ItaniumDemangle.h>

extern "C" {
#include "base.h"
#include "demangle.h"
}

using namespace llvm::itanium_demangle;

namespace
{

class Allocator
{
    struct alignas(max_align_t) Block {
        Block *previous;
    } *last = nullptr;

    void *allocate(size_t size)
    {
        last = new (must_alloc(1, sizeof *last + size)) Block{last};
        return last + 1;
    }

  public:
    ~Allocator()
    {
        while (last)
            free(std::exchange(last, last->previous));
    }

    template <typename Type, typename... Arguments> Type *makeNode(Arguments &&...arguments)
    {
        return new (allocate(sizeof(Type))) Type(std::forward<Arguments>(arguments)...);
    }

    void *allocateNodeArray(size_t count)
    {
        return allocate(count * sizeof(void *));
    }
};

struct Parser : AbstractManglingParser<Parser, Allocator> {
    using AbstractManglingParser::AbstractManglingParser;

    /* LLVM calls a template parameter T within a constraint, and so wherever the symbol refers back
     * to that. And it gives up on those of a lambda in a function. Here a parameter is its argument
     * wherever that is known, and T elsewhere. */
    Node *parseTemplateParam()
    {
        ScopedOverride<bool> is_unresolved(HasIncompleteTemplateParameterTracking, false);
        const char *start = First;

        if (Node *argument = AbstractManglingParser::parseTemplateParam())
            return argument;
        First = start;
        HasIncompleteTemplateParameterTracking = true;
        return AbstractManglingParser::parseTemplateParam();
    }
};

class Printer final : public OutputBuffer
{
    /* An empty pack takes steps and prints nothing. */
    static constexpr unsigned MOST_STEPS = 4 * LONGEST_READABLE;
    unsigned steps = 0;

    bool may_step()
    {
        steps = getCurrentPosition() > LONGEST_READABLE ? MOST_STEPS : steps + !has_given_up();
        return !has_given_up();
    }

    /* The first has no number in the symbol, and the second has 0. */
    void end_numbered(std::string_view number)
    {
        unsigned value = 0;

        for (char digit : number)
            value = 10 * value + (unsigned)(digit - '0');
        *this << '#' << (number.empty() ? 1 : value + 2) << '}';
    }

    /* With spaces, as in `operator< <vector<int> >`. */
    void print_template_arguments(const Node &arguments)
    {
        if (!empty() && back() == '<')
            *this += ' ';
        OutputBuffer::printLeft(arguments);
        if (getBuffer()[getCurrentPosition() - 2] == '>')
            insert(getCurrentPosition() - 1, " ", 1);
    }

    void print_lambda(const ClosureTypeName &lambda)
    {
        lambda.match([this](auto, auto, NodeArray parameters, auto, std::string_view number) {
            *this += "{lambda(";
            parameters.printWithComma(*this);
            *this += ')';
            end_numbered(number);
        });
    }

  public:
    bool has_given_up() const
    {
        return steps == MOST_STEPS;
    }

    void printLeft(const Node &node) override
    {
        if (!may_step())
            return;
        switch (node.getKind()) {
        case Node::KFunctionEncoding:
            return static_cast<const FunctionEncoding &>(node).getName()->print(*this);
        case Node::KModuleEntity:
            return static_cast<const ModuleEntity &>(node).Name->print(*this);
        case Node::KMemberLikeFriendName: {
            const auto &name = static_cast<const MemberLikeFriendName &>(node);
            return NestedName(name.Qual, name.Name).print(*this);
        }
        case Node::KTemplateArgs:
            return print_template_arguments(node);
        case Node::KClosureTypeName:
            return print_lambda(static_cast<const ClosureTypeName &>(node));
        case Node::KUnnamedTypeName:
            *this += "{unnamed type";
            return static_cast<const UnnamedTypeName &>(node).match(
                [this](std::string_view number) { end_numbered(number); });
        default:
            return OutputBuffer::printLeft(node);
        }
    }

    void printRight(const Node &node) override
    {
        if (!may_step())
            return;
        if (node.getKind() != Node::KFunctionEncoding)
            return OutputBuffer::printRight(node);

        /* Without its return type, attributes and requires-clause. */
        const auto &function = static_cast<const FunctionEncoding &>(node);
        OutputBuffer::printRight(FunctionEncoding(nullptr, function.getName(), function.getParams(),
                                                  nullptr, nullptr, function.getCVQuals(),
                                                  function.getRefQual()));
    }
};

} // namespace

char *demangle_cxx_by_llvm(const char *symbol, bool with_parameters)
{
    if (strlen(symbol) > LONGEST_MANGLED)
        return nullptr;

    Parser parser(symbol, symbol + strlen(symbol));
    const Node *root = parser.parse(with_parameters);
    Printer printer;

    if (!root)
        return nullptr;
    root->print(printer);
    printer += '\0';
    if (!printer.has_given_up())
        return printer.getBuffer();
    free(printer.getBuffer());
    return nullptr;
}
