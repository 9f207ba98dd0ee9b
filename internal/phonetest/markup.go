package phonetest

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
)

// element is a part of a TwiML or TeXML document.
type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Children []element  `xml:",any"`
	Text     string     `xml:",chardata"`
}

const partyAttributes = "statusCallback statusCallbackMethod statusCallbackEvent"

// grammar is the part of the carriers' language that is simulated.
var grammar = map[string]struct{ children, attributes string }{
	"Response":  {children: "Connect Dial Redirect Hangup"},
	"Connect":   {children: "Stream"},
	"Stream":    {"Parameter", "url codec bidirectionalMode bidirectionalCodec enableReconnect"},
	"Parameter": {attributes: "name value"},
	"Dial":      {"Number Sip", "action method timeout"},
	"Number":    {attributes: partyAttributes},
	"Sip":       {attributes: partyAttributes},
	"Redirect":  {attributes: "method"},
}

// check refuses an element that is not among those allowed, or holds what it may not.
func (e element) check(allowed string) error {
	name := e.XMLName.Local
	if !slices.Contains(strings.Fields(allowed), name) {
		return fmt.Errorf("%s is out of place", name)
	}
	for _, a := range e.Attrs {
		isMethod := strings.HasSuffix(strings.ToLower(a.Name.Local), "method")
		if !slices.Contains(strings.Fields(grammar[name].attributes), a.Name.Local) || isMethod && a.Value != "POST" {
			return fmt.Errorf("%s cannot have %s=%q", name, a.Name.Local, a.Value)
		}
	}
	for _, child := range e.Children {
		if err := child.check(grammar[name].children); err != nil {
			return err
		}
	}
	return nil
}

func (e element) attr(name string) string {
	for _, a := range e.Attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
