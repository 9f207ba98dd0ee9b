package fetch

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// readable returns what a reader of the page would see, with headings, lists and table
// rows marked much as in Markdown, and each link followed by its address.
func readable(source string, address *url.URL) (string, error) {
	// The parser bounds nesting, and with that the recursion here.
	doc, err := html.ParseWithOptions(strings.NewReader(source), html.ParseOptionEnableScripting(false))
	if err != nil {
		return "", fmt.Errorf("the page cannot be read: %w", err)
	}
	p := printer{base: address}
	p.children(doc)
	if p.out.Len() > maxBody {
		p.out.WriteString("\n[The rest of the page is left out.]")
	}
	return strings.TrimSpace(p.out.String()), nil
}

// printer writes white space and markers only once text follows them, so that
// empty elements leave no trace.
type printer struct {
	base   *url.URL
	out    strings.Builder
	breaks int    // line ends owed
	space  bool   // a space is owed
	marker string // owed at the start of a heading or an item
	pre    int    // depth in preformatted text
	inCell bool   // in a table's cell, where blocks do not break the row
}

func (p *printer) children(n *html.Node) {
	item := 0
	for c := range n.ChildNodes() {
		switch {
		case p.out.Len() > maxBody: // links grow as they are made absolute
			return
		case c.Type == html.TextNode:
			p.text(c.Data)
		case c.Type != html.ElementNode || unseen(c):
		case c.DataAtom == atom.Li && n.DataAtom == atom.Ol:
			item++
			p.block(c, 1, strconv.Itoa(item)+". ")
		default:
			p.element(c)
		}
	}
}

func unseen(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Template, atom.Svg, atom.Iframe, atom.Noembed, atom.Noframes, atom.Nav:
		return true
	}
	value, hidden := attribute(n, "hidden")
	return hidden && value != "until-found"
}

func (p *printer) element(n *html.Node) {
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		p.block(n, 2, strings.Repeat("#", int(n.Data[1]-'0'))+" ")
	case atom.Title, atom.P, atom.Blockquote, atom.Table, atom.Hr:
		p.block(n, 2, "")
	case atom.Li:
		p.block(n, 1, "- ")
	case atom.Div, atom.Br, atom.Tr, atom.Ul, atom.Ol, atom.Dt, atom.Dd, atom.Section, atom.Article, atom.Main,
		atom.Header, atom.Footer, atom.Aside, atom.Address, atom.Figure, atom.Figcaption, atom.Caption,
		atom.Details, atom.Summary, atom.Form, atom.Fieldset, atom.Option:
		p.block(n, 1, "")
	case atom.Pre:
		p.pre++
		p.block(n, 2, "")
		p.pre--
	case atom.Td, atom.Th:
		p.text(" | ") // for an empty cell too, or columns would shift
		outer := p.inCell
		p.inCell = true
		p.children(n)
		p.inCell = outer
	case atom.Img:
		if alt, _ := attribute(n, "alt"); alt != "" {
			p.text(" " + alt + " ")
		}
	case atom.Base:
		if to := p.link(n); to != nil {
			p.base = to
		}
	case atom.A:
		before := p.out.Len()
		p.children(n)
		if to := p.link(n); to != nil && p.out.Len() > before {
			p.out.WriteString(" (" + to.String() + ")")
		}
	default:
		p.children(n)
	}
}

func (p *printer) block(n *html.Node, breaks int, marker string) {
	if p.inCell && n.DataAtom != atom.Tr && n.DataAtom != atom.Pre {
		breaks = 0
	}
	p.breaks, p.space = max(p.breaks, breaks), true
	if marker != "" {
		p.marker = marker
		defer func() { p.marker = "" }()
	}
	p.children(n)
	p.breaks, p.space = max(p.breaks, breaks), true
}

// link returns where n leads, if that is another page that could be fetched.
func (p *printer) link(n *html.Node) *url.URL {
	href, _ := attribute(n, "href")
	if href = strings.TrimSpace(href); href == "" || href[0] == '#' {
		return nil
	}
	to, err := p.base.Parse(href)
	if err != nil || checkURL(to) != nil {
		return nil
	}
	return to
}

func (p *printer) text(text string) {
	for _, r := range text {
		if p.pre == 0 && unicode.IsSpace(r) {
			p.space = true
			continue
		}
		if p.breaks > 0 {
			p.out.WriteString("\n\n"[:p.breaks])
		} else if p.space {
			p.out.WriteByte(' ')
		}
		p.out.WriteString(p.marker)
		p.out.WriteRune(r)
		p.breaks, p.space, p.marker = 0, false, ""
	}
}

func attribute(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}
