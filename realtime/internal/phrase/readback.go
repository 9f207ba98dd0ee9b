package phrase

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/rtvoice/rtvoice/tools"
)

// ReadBack returns the question that asks for consent: the tool's template, or
// else the action and every argument, as they will really be sent.
func (s Set) ReadBack(a tools.Approval) string {
	var parts []string
	if a.Repeat {
		parts = append(parts, s.repeat)
	}
	action := strings.ReplaceAll(a.Tool.Name, "_", " ")
	if a.Template != "" {
		action = strings.Join(strings.Fields(a.Filled(spoken)), " ")
	} else if details := spoken(a.Arguments); details != "" {
		action += ": " + details
	}
	if strings.HasSuffix(strings.TrimSpace(a.Template), "?") {
		parts = append(parts, action)
	} else {
		parts = append(parts, strings.TrimSuffix(action, ".")+".", s.confirm)
	}
	if a.KeyOnly {
		parts = append(parts, s.keys)
	}
	return strings.Join(parts, " ")
}

// spoken lists the names and values in JSON, in their order, without its punctuation.
func spoken(arguments json.RawMessage) string {
	d := json.NewDecoder(bytes.NewReader(arguments))
	d.UseNumber()
	var b strings.Builder
	for {
		token, err := d.Token()
		if err != nil {
			return strings.TrimRight(b.String(), ", ")
		}
		text, isString := token.(string)
		switch _, isDelimiter := token.(json.Delim); {
		case isDelimiter:
		case isString && bytes.HasPrefix(bytes.TrimSpace(arguments[d.InputOffset():]), []byte(":")):
			b.WriteString(strings.ReplaceAll(text, "_", " ") + " ")
		case isString:
			b.WriteString(text + ", ")
		default:
			literal, _ := json.Marshal(token) // a number, a boolean or null
			b.WriteString(string(literal) + ", ")
		}
	}
}
