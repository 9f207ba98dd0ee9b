package fetch

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rtvoice/rtvoice/tools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var local = New(Config{AllowPrivate: true})

func serve(t *testing.T, h http.HandlerFunc) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func document(t *testing.T, contentType, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	})
}

func call(ctx context.Context, t *testing.T, tool tools.Tool, in arguments) tools.Result {
	t.Helper()
	set, err := tools.NewSet(tool)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(in)
	return new(tools.Gate).Run(ctx, set, tools.Call{Name: "fetch_url", Arguments: string(text)})
}

func wantText(t *testing.T, tool tools.Tool, address, want string) {
	t.Helper()
	if r := call(t.Context(), t, tool, arguments{URL: address}); r.Outcome != tools.Success || r.Text != want {
		t.Errorf("%s:\n%s\nwant:\n%s", r.Outcome, r.Text, want)
	}
}

func wantFailure(t *testing.T, tool tools.Tool, address, want string) {
	t.Helper()
	if r := call(t.Context(), t, tool, arguments{URL: address}); r.Outcome != tools.Failure || !strings.Contains(r.Text, want) {
		t.Errorf("%.80s: %s: %.200s; want a failure with %q", address, r.Outcome, r.Text, want)
	}
}

func TestPageIsReadAsText(t *testing.T) {
	address := document(t, "text/html", `<!doctype html><title>Luigi&#39;s</title><style>p{}</style><script>x()</script>
<nav><a href="/">Home</a></nav><h2>Opening <em>hours</em></h2><h3></h3>
<p>Fish &amp;
   chips, <b>da</b>ily.<br>See the <a href="menu?a=1">menu</a> or <a href="#top">top</a>.<p hidden>Draft
<ul><li><p>Soup</p><li><img alt="Pie" src=p.png></ul><ol><li>Book<li>Eat</ol>
<table><tr><th>Day<th>Lunch<th>Dinner<tr><td><p>Mon</p><td><td><div>19:00</div></table>
<pre>a
  b</pre><!-- note -->`)
	wantText(t, local, address+"/en/", `Luigi's

## Opening hours

Fish & chips, daily.
See the menu (`+address+`/en/menu?a=1) or top.

- Soup

- Pie
1. Book
2. Eat

| Day | Lunch | Dinner
| Mon | | 19:00

a
  b`)
}

func TestCharacterSets(t *testing.T) {
	ascii := strings.Repeat("a", 2000)
	for _, c := range [][3]string{
		{"text/plain; charset=ISO-8859-1", "caf\xe9  <b>\n", "café  <b>\n"},
		{"text/html", "<meta charset=shift_jis>\x93\xfa\x96\x7b", "日本"},
		{"text/html", ascii + "é", ascii + "é"},
		{"application/json", `["` + ascii + `é"]`, `["` + ascii + `é"]`},
		{"application/problem+json", "\ufeff{}", "{}"},
		{"TEXT/CSV", "\xff\xfe\xe9\x00", "é"},
	} {
		wantText(t, local, document(t, c[0], c[1]), c[2])
	}
}

func TestFollowingTheOffsetsReadsAWholePage(t *testing.T) {
	text := strings.Repeat("€", 15_000)
	in := arguments{URL: document(t, "text/plain", text)}
	note, got := regexp.MustCompile(`\n\[.* offset (\d+)\.\]$`), ""
	for range 3 {
		page := call(t.Context(), t, local, in).Text
		got += note.ReplaceAllString(page, "")
		if m := note.FindStringSubmatch(page); m != nil {
			in.Offset, _ = strconv.Atoi(m[1])
		}
	}
	if got != text {
		t.Errorf("read %d bytes of %d", len(got), len(text))
	}
	for _, in.Offset = range []int{-1, len(text)} {
		if r := call(t.Context(), t, local, in); !strings.Contains(r.Text, "outside the text") {
			t.Errorf("offset %d: %.80s", in.Offset, r.Text)
		}
	}
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	plain := document(t, "text/plain", "x")
	for want, address := range map[string]string{
		`"application/pdf"`: document(t, "application/pdf", "%PDF"),
		"cannot be read":    document(t, "text/html", strings.Repeat("<div>", 100_000)),
		"404 Not Found":     serve(t, http.NotFound),
		"http or https":     strings.Replace(plain, "http", "ftp", 1),
		"user name":         strings.Replace(plain, "//", "//me:pw@", 1),
		"longer than":       plain + "/" + strings.Repeat("a", maxURL),
		"not valid":         plain + "/%zz",
		"more than 5 times": serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) }),
		"or password":       serve(t, http.RedirectHandler(strings.Replace(plain, "//", "//me:pw@", 1), http.StatusFound).ServeHTTP),
		"broke off": serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "9")
			fmt.Fprint(w, "half")
		}),
		"limit of 5 MiB": serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain")
			w.Header().Set("Content-Encoding", "gzip")
			z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			_, _ = z.Write(make([]byte, maxBody+1))
			z.Close()
		}),
	} {
		wantFailure(t, local, address, want)
	}
}

func TestStalledServerIsLeft(t *testing.T) {
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	wantFailure(t, New(Config{AllowPrivate: true, Timeout: 50 * time.Millisecond}), address, "time")
}

func TestLoopbackIsRefusedDirectlyAndAfterARedirect(t *testing.T) {
	var reached atomic.Bool
	private := serve(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	wantFailure(t, New(Config{}), private, "private or local")
	wantFailure(t, New(Config{}), strings.Replace(private, "127.0.0.1", "[::ffff:127.0.0.1]", 1), "private or local")

	// One loopback server stands in for a public one.
	front := serve(t, http.RedirectHandler(private, http.StatusFound).ServeHTTP)
	dialer := &net.Dialer{Control: func(network, address string, c syscall.RawConn) error {
		if "http://"+address == front {
			return nil
		}
		return checkDial(network, address, c)
	}}
	wantFailure(t, newTool(dialer, time.Minute), front, "private or local")
	if reached.Load() {
		t.Error("the private server was reached")
	}
}

func TestRedirectCarriesNoCookieOrReferrer(t *testing.T) {
	wantText(t, local, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			w.Header().Set("Set-Cookie", "a=b")
			http.Redirect(w, r, "/next", http.StatusFound)
			return
		}
		fmt.Fprintf(w, "[%s%s]", r.Header.Get("Cookie"), r.Referer())
	}), "[]")
}

func TestTaskThatHasSeenPrivateDataCannotFetch(t *testing.T) {
	taint := new(tools.Taint)
	taint.Raise(tools.Internal)
	ctx := tools.WithScope(t.Context(), tools.Scope{Taint: taint})
	if r := call(ctx, t, local, arguments{URL: document(t, "text/plain", "x")}); r.Blocked == nil {
		t.Errorf("%+v", r)
	}
}
