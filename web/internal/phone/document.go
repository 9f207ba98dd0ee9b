package phone

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// ringSeconds is how long a number that we dial may ring.
const ringSeconds = 30

var (
	e164   = regexp.MustCompile(`^\+[1-9][0-9]{1,14}$`)
	sipURI = regexp.MustCompile(`^sip:([!-?A-~]+@)?([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\])(:[0-9]+)?([;?][!-~]+)?$`)
)

// CheckNumber says why a carrier could not dial number. It quotes nothing of a
// SIP address, which may hold a password.
func CheckNumber(what, number string) error {
	if len(number) <= 255 && (e164.MatchString(number) || sipURI.MatchString(number)) {
		return nil
	}
	return fmt.Errorf("%s is neither an E.164 number nor a SIP address: write it like +15550100 or sip:desk@pbx.example.com, with no spaces", what)
}

// document is TwiML, which TeXML follows. Its verbs run in the order of its fields.
type document struct {
	XMLName  xml.Name      `xml:"Response"`
	Stream   *streamNoun   `xml:"Connect>Stream"`
	Dial     *dialVerb     `xml:"Dial"`
	Redirect *redirectVerb `xml:"Redirect"`
	Hangup   *struct{}     `xml:"Hangup"`
}

type streamNoun struct {
	URL       string     `xml:"url,attr"`
	More      []xml.Attr `xml:",any,attr"`
	Parameter struct {
		Name  string `xml:"name,attr"`
		Value string `xml:"value,attr"`
	}
}

type dialVerb struct {
	Action  string `xml:"action,attr,omitempty"`
	Method  string `xml:"method,attr,omitempty"`
	Timeout int    `xml:"timeout,attr,omitempty"`
	Party   struct {
		XMLName xml.Name
		Status  string `xml:"statusCallback,attr,omitempty"`
		Method  string `xml:"statusCallbackMethod,attr,omitempty"`
		Events  string `xml:"statusCallbackEvent,attr,omitempty"`
		Number  string `xml:",chardata"`
	}
}

type redirectVerb struct {
	Method string `xml:"method,attr"`
	URL    string `xml:",chardata"`
}

func hangUp() document { return document{Hangup: &struct{}{}} }

// forward dials a number, and hears no more of the call.
func forward(number string) document {
	return document{Dial: dial(number), Hangup: &struct{}{}}
}

func dial(number string) *dialVerb {
	d := &dialVerb{Timeout: ringSeconds}
	d.Party.XMLName.Local, d.Party.Number = "Number", number
	if strings.HasPrefix(number, "sip:") {
		d.Party.XMLName.Local = "Sip"
	}
	return d
}

// write gives the length, so that a flush sends the whole answer.
func (d document) write(w http.ResponseWriter) {
	body, _ := xml.Marshal(d) // these types always encode
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Length", strconv.Itoa(len(xml.Header)+len(body)))
	_, _ = io.WriteString(w, xml.Header+string(body)) // fails only if the carrier has gone
}
