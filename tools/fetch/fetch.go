// Package fetch is the tool fetch_url, which returns a web page as text and keeps
// a model away from private addresses.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/rtvoice/rtvoice/tools"
)

const (
	defaultTimeout = 20 * time.Second
	maxBody        = 5 << 20 // after decompression
	maxHeaders     = 64 << 10
	maxURL         = 4096
	maxRedirects   = 5
	pageSize       = 16_000
)

// Config says what fetch_url may reach. The zero Config allows public addresses only.
type Config struct {
	// AllowPrivate lets a model reach every address that this machine can: its own
	// services, its network's, and a cloud's metadata service.
	AllowPrivate bool
	// Timeout bounds one fetch, with its redirects. The default is 20 seconds.
	Timeout time.Duration
}

type arguments struct {
	URL    string `json:"url" jsonschema:"an http or https address"`
	Offset int    `json:"offset,omitempty" jsonschema:"only to continue a long page, when a result says so"`
}

// New returns fetch_url. It is a read whose ceiling is public, since an address can
// carry data away. It sends no cookie or credential, uses no proxy, and holds no
// connection between calls, so there is nothing to close.
func New(c Config) tools.Tool {
	dialer := &net.Dialer{}
	if !c.AllowPrivate {
		dialer.Control = checkDial
	}
	return newTool(dialer, cmp.Or(c.Timeout, defaultTimeout))
}

func newTool(dialer *net.Dialer, timeout time.Duration) tools.Tool {
	// The transport lets a dial and a handshake outlive their request, so they have limits of their own.
	dialer.Timeout = timeout
	client := &http.Client{
		Transport: &http.Transport{
			DialContext: dialer.DialContext, TLSHandshakeTimeout: timeout,
			ForceAttemptHTTP2: true, DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaders,
		},
		CheckRedirect: checkRedirect,
	}
	t := tools.New("fetch_url", "Fetch a web page, or a JSON or text document, and read it as text.",
		func(ctx context.Context, in arguments) (string, error) {
			text, err := fetch(ctx, client, strings.TrimSpace(in.URL))
			if err != nil {
				return "", err
			}
			return pageOf(text, in.Offset)
		})
	t.Effect, t.Timeout = tools.Read, timeout
	return t
}

func checkURL(u *url.URL) error {
	switch {
	case u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return errors.New("only a full http or https address can be fetched, such as https://example.com/page")
	case u.User != nil:
		return errors.New("an address with a user name or password cannot be fetched")
	case len(u.String()) > maxURL:
		return fmt.Errorf("the address is longer than %d bytes", maxURL)
	}
	return nil
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	}
	next.Header.Del("Referer")
	return checkURL(next.URL)
}

func fetch(ctx context.Context, client *http.Client, address string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", fmt.Errorf("the address is not valid: %w", cause(err))
	}
	if err := checkURL(req.URL); err != nil {
		return "", err
	}
	req.Header.Set("User-Agent", "rtvoice")
	req.Header.Set("Accept", "text/html, application/json, text/*;q=0.9, */*;q=0.1")
	resp, err := client.Do(req)
	if err != nil {
		return "", fmt.Errorf("the page was not fetched: %w", cause(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return "", fmt.Errorf("the server answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return textOf(resp)
}

// cause drops what would tell a model of the private network: the address that a
// refused name resolves to, and the name server's.
func cause(err error) error {
	if errors.Is(err, errPrivate) {
		return errPrivate
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("the host %s could not be found", e.Name)
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

func textOf(resp *http.Response) (string, error) {
	contentType := resp.Header.Get("Content-Type")
	kind, _, _ := mime.ParseMediaType(contentType) // a bad parameter still leaves the type
	isHTML := kind == "text/html" || kind == "application/xhtml+xml"
	if !isHTML && !isText(kind) {
		return "", fmt.Errorf("the document's type is %.60q; only HTML, JSON, XML and plain text can be read", cmp.Or(kind, "not given"))
	}
	errTooLarge := fmt.Errorf("the document is larger than the limit of %d MiB", maxBody>>20)
	if resp.ContentLength > maxBody {
		return "", errTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	if err != nil {
		return "", fmt.Errorf("the document broke off: %w", cause(err))
	}
	if len(body) > maxBody {
		return "", errTooLarge
	}
	// The library's guess rests on the first kilobyte, where most UTF-8 is still ASCII.
	if encoding, _, certain := charset.DetermineEncoding(body, contentType); certain || !utf8.Valid(body) {
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return "", fmt.Errorf("the document cannot be decoded: %w", err)
		}
	}
	text := strings.TrimPrefix(string(body), "\ufeff")
	if isHTML {
		return readable(text, resp.Request.URL)
	}
	return text, nil
}

func isText(kind string) bool {
	return strings.HasPrefix(kind, "text/") || kind == "application/json" || kind == "application/xml" ||
		strings.HasSuffix(kind, "+json") || strings.HasSuffix(kind, "+xml")
}

// pageOf returns a page of text from a byte offset, in whole characters.
func pageOf(text string, offset int) (string, error) {
	if text == "" {
		return "[The page has no text. It may need JavaScript.]", nil
	}
	if offset < 0 || offset >= len(text) {
		return "", fmt.Errorf("offset %d is outside the text, which has %d bytes", offset, len(text))
	}
	start, end := boundary(text, offset), boundary(text, offset+pageSize)
	if end == len(text) {
		return text[start:], nil
	}
	return fmt.Sprintf("%s\n[%d bytes remain. Continue with offset %d.]", text[start:end], len(text)-end, end), nil
}

func boundary(text string, i int) int {
	for i < len(text) && !utf8.RuneStart(text[i]) {
		i++
	}
	return min(i, len(text))
}
