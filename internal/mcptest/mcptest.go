// Package mcptest finds the official reference MCP servers, which `make test`
// installs beside this file.
package mcptest

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/internal/procgroup"
	"github.com/rtvoice/rtvoice/internal/testenv"
)

// Everything returns the command of server-everything on stdio. Its tool
// gzip-file-as-resource fetches from the internet, and no test may call it.
func Everything(t testing.TB) (command string, args []string) {
	t.Helper()
	return find(t, "server-everything", "stdio")
}

// Filesystem returns the command of server-filesystem, confined to dir.
func Filesystem(t testing.TB, dir string) (command string, args []string) {
	t.Helper()
	return find(t, "server-filesystem", dir)
}

// EverythingURL runs server-everything until the test ends, and returns its
// streamable HTTP endpoint. Given a port it would listen on every interface, so
// it gets the path of a Unix socket instead, behind a proxy on loopback.
func EverythingURL(t testing.TB) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Node.js has no Unix sockets on Windows")
	}
	command, args := find(t, "server-everything", "streamableHttp")
	dir, err := os.MkdirTemp("", "mcp") // t.TempDir may be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	cmd := exec.Command(command, args...)
	cmd.Env = []string{"PORT=" + socket}
	group, err := procgroup.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		group.Kill()
		_ = cmd.Wait() // it was killed
	})

	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if conn, err := dial(t.Context(), "", ""); err == nil {
			conn.Close()
			break
		} else if time.Since(began) > time.Minute {
			t.Fatalf("server-everything did not start: %v", err)
		}
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "localhost"})
	proxy.Transport = &http.Transport{DialContext: dial, DisableKeepAlives: true}
	proxy.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	front := httptest.NewServer(proxy)
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	return front.URL + "/mcp"
}

func find(t testing.TB, name, argument string) (command string, args []string) {
	t.Helper()
	node := testenv.Program(t, "node", "apt install npm (Debian, Ubuntu) or brew install node (macOS)")
	_, here, _, _ := runtime.Caller(0)
	script := filepath.Join(filepath.Dir(here), "node_modules", "@modelcontextprotocol", name, "dist", "index.js")
	if _, err := os.Stat(script); err != nil {
		testenv.Missing(t, "the reference MCP servers: make mcp-servers")
	}
	return node, []string{script, argument}
}
