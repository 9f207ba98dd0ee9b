package config

import (
	"errors"
	"io"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a file. The last three hold after aliases are expanded.
const (
	maxFileSize = 256 << 10
	maxDepth    = 32
	maxValues   = 20_000
	maxText     = 1 << 20
)

type kind uint8

const (
	null kind = iota
	scalar
	list
	mapping
)

// node is a YAML value with its aliases and merges resolved.
type node struct {
	kind kind
	line int
	// text is a scalar as written, so that 007 and 1.10 can stay what they are.
	text string
	// typed is what YAML makes of a scalar that is a number or a boolean.
	typed   any
	items   []*node
	entries []entry
}

type entry struct {
	key   string
	line  int
	value *node
}

// parse reads one YAML document.
func parse(r io.Reader) (*node, *Problem) {
	text, problem := readText(r, maxFileSize)
	if problem != nil {
		return nil, problem
	}
	tokens := lexer.Tokenize(text)
	if problem := checkTokens(tokens); problem != nil {
		return nil, problem
	}
	// Duplicates are reported later, together with the file's other mistakes.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxProblem(err, text)
	}
	var body ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			return nil, problemAt(lineOf(doc.Body), "a second YAML document begins here: remove the --- above it")
		}
		body = doc.Body
	}
	t := treeBuilder{anchors: map[string]*node{}}
	root := t.build(body, 0)
	if root.kind == null {
		t.fail(problemAt(0, "the file sets nothing: add instructions, or delete it and run rtvoice init"))
	}
	return root, t.problem
}

func readText(r io.Reader, limit int) (string, *Problem) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return "", unreadable(err)
	}
	if len(data) > limit {
		return "", problemAt(0, "the file is over the limit of %d KiB: shorten it", limit>>10)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if err != nil || strings.ContainsRune(text, 0) {
		return "", problemAt(0, "the file is not UTF-8 text: save it as UTF-8")
	}
	return text, nil
}

// checkTokens refuses, before the parser spends quadratic time on it, input
// that is far too deep or too long. It also explains a ${NAME} or {{name}} that YAML
// takes for the start of a mapping.
func checkTokens(tokens token.Tokens) *Problem {
	brackets, dashes, values := 0, 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.AnchorType, token.TagType, token.CommentType, token.MappingValueType, token.CollectEntryType:
		default:
			dashes = 0
			values++
		}
		switch line := t.Position.Line; {
		case brackets+dashes > maxDepth:
			return tooDeep(line)
		case values > maxValues:
			return tooLarge(line)
		case t.Type == token.MappingStartType && t.NextType() == token.MappingStartType:
			return problemAt(line, `YAML takes {{ for keys with values here: put the whole value in quotes, as in "{{name}}"`)
		case brackets > 1 && t.Type == token.MappingStartType && t.PreviousType() == token.StringType:
			return problemAt(line, `inside { } or [ ], a value with braces needs quotes, as in "${NAME}"`)
		}
	}
	return nil
}

const noBreakSpace = "has no-break spaces, as text copied from a page may: use plain ones"

// syntaxProblem leaves out the library's excerpt of text, which may hold a key.
func syntaxProblem(err error, text string) *Problem {
	e, ok := errors.AsType[yaml.Error](err)
	if !ok || e.GetToken() == nil {
		return problemAt(0, "not valid YAML: compare it with the file that rtvoice init writes")
	}
	lines := strings.Split(text, "\n")
	line := min(max(e.GetToken().Position.Line, 1), len(lines))
	switch written := lines[line-1]; {
	case strings.HasPrefix(written, "```"):
		return problemAt(line, "this line is a Markdown code fence: remove it")
	case strings.Contains(written, ":\u00a0"):
		return problemAt(line, "this line "+noBreakSpace)
	}
	return problemAt(line, `not valid YAML (%s): indent with spaces, and put text that holds ": " or \ in single quotes`, e.GetMessage())
}

func tooDeep(line int) *Problem {
	return problemAt(line, "values nest more than %d deep: flatten them", maxDepth)
}

func tooLarge(line int) *Problem {
	return problemAt(line, "with aliases expanded, the file is over the limit of %d keys and values or %d MiB of text: shorten it", maxValues, maxText>>20)
}

// treeBuilder turns syntax into nodes. It stops at its first problem.
type treeBuilder struct {
	anchors       map[string]*node
	values, bytes int
	problem       *Problem
}

func (t *treeBuilder) fail(p *Problem) *node {
	if t.problem == nil {
		t.problem = p
	}
	return &node{}
}

func (t *treeBuilder) build(from ast.Node, depth int) *node {
	if t.problem != nil || from == nil {
		return &node{}
	}
	n := &node{line: lineOf(from)}
	switch from := from.(type) {
	case *ast.AnchorNode:
		// The name is bound only afterwards, so no value can hold itself.
		n = t.build(from.Value, depth)
		t.anchors[from.Name.GetToken().Value] = n
		return n
	case *ast.AliasNode:
		target, ok := t.anchors[from.Value.GetToken().Value]
		if !ok {
			return t.fail(problemAt(n.line, "this *alias has no &anchor before it: define one, or quote text that begins with *"))
		}
		t.chargeAll(target, depth, n.line)
		return target
	case *ast.TagNode:
		if from.Start.Value != string(token.StringTag) {
			return t.fail(problemAt(n.line, "YAML tags are not supported: use ${NAME} to read the environment, and quote text that begins with !"))
		}
		untyped := *t.build(from.Value, depth)
		untyped.typed = nil
		return &untyped
	case *ast.MappingKeyNode:
		return t.build(from.Value, depth)
	case *ast.MappingNode:
		n.kind, n.entries = mapping, t.entries(from.Values, depth+1)
	case *ast.SequenceNode:
		n.kind = list
		for _, item := range from.Values {
			n.items = append(n.items, t.build(item, depth+1))
		}
	case *ast.NullNode:
	case *ast.LiteralNode:
		n.kind, n.text = scalar, from.Value.Value
	case *ast.StringNode:
		n.kind, n.text = scalar, from.Value
	case ast.ScalarNode:
		n.kind, n.text, n.typed = scalar, from.GetToken().Value, from.GetValue()
	default:
		return t.fail(problemAt(n.line, "expected text, a list or keys with values"))
	}
	t.charge(len(n.text), depth, n.line)
	return n
}

// entries builds a mapping. Its own keys win over those that << merges in.
func (t *treeBuilder) entries(pairs []*ast.MappingValueNode, depth int) []entry {
	var own, merged []entry
	taken := map[string]bool{}
	for _, pair := range pairs {
		line, value := lineOf(pair.Key), t.build(pair.Value, depth)
		if !pair.Key.IsMergeKey() {
			key := t.build(pair.Key, depth)
			if key.kind != scalar {
				t.fail(problemAt(line, "a key must be text: put it in quotes"))
			}
			if strings.HasPrefix(key.text, "\u00a0") {
				t.fail(problemAt(line, "the indentation "+noBreakSpace))
			}
			own, taken[key.text] = append(own, entry{key.text, line, value}), true
			continue
		}
		sources := value.items
		if value.kind != list {
			sources = []*node{value}
		}
		for _, source := range sources {
			if source.kind != mapping {
				t.fail(problemAt(line, "<< takes an *alias of keys with values, or a list of those"))
			}
			merged = append(merged, source.entries...)
		}
	}
	for _, e := range merged {
		if !taken[e.key] {
			own, taken[e.key] = append(own, e), true
		}
	}
	return own
}

func (t *treeBuilder) charge(bytes, depth, line int) {
	t.values++
	t.bytes += bytes
	if depth > maxDepth {
		t.fail(tooDeep(line))
	} else if t.values > maxValues || t.bytes > maxText {
		t.fail(tooLarge(line))
	}
}

// chargeAll counts an alias as the copy that it stands for.
func (t *treeBuilder) chargeAll(n *node, depth, line int) {
	if t.charge(len(n.text), depth, line); t.problem != nil {
		return
	}
	for _, item := range n.items {
		t.chargeAll(item, depth+1, line)
	}
	for _, e := range n.entries {
		t.charge(len(e.key), depth+1, line)
		t.chargeAll(e.value, depth+1, line)
	}
}

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }
