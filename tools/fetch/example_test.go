package fetch_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/rtvoice/rtvoice/tools/fetch"
)

func Example() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<h1>Open until <b>ten</b></h1>")
	}))
	defer site.Close()
	arguments := fmt.Appendf(nil, `{"url": %q}`, site.URL)

	for _, c := range []fetch.Config{{}, {AllowPrivate: true}} {
		fmt.Println(fetch.New(c).Handler(context.Background(), arguments).Text)
	}
	// Output:
	// the page was not fetched: it is at a private or local address, which this tool may not reach
	// # Open until ten
}
