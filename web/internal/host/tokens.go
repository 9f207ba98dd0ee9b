package host

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"net/http"
	"sync"
	"time"
)

// maxTokens bounds the tokens that are neither used nor expired.
const maxTokens = 10_000

var errTooManyTokens = &Refusal{http.StatusTooManyRequests, "rate_limited", "Too many tokens are unused. Ask for one only when a call is about to begin."}

// tokens holds what each single-use token is worth. It is keyed by digest, so
// that the time of a look-up tells nothing of a token.
type tokens struct {
	mu    sync.Mutex
	held  map[digest]worth
	swept time.Time
}

type digest [sha256.Size]byte

type worth struct {
	pass    Pass
	expires time.Time
}

// digestOf binds a token to its one use: with any other, it is simply unknown.
func digestOf(token, use string) digest {
	inner := sha256.Sum256([]byte(token))
	return sha256.Sum256(append(inner[:], use...))
}

func (t *tokens) issue(use string, w worth) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); now.Sub(t.swept) > time.Second {
		t.swept = now
		maps.DeleteFunc(t.held, func(_ digest, w worth) bool { return now.After(w.expires) })
	}
	if len(t.held) >= maxTokens {
		return "", errTooManyTokens
	}
	if t.held == nil {
		t.held = map[digest]worth{}
	}
	token := rand.Text()
	t.held[digestOf(token, use)] = w
	return token, nil
}

// redeem spends a token, unless admit refuses: a caller who finds the server
// full can try again with it.
func (t *tokens) redeem(token, use string, admit func() error) (w worth, found bool, err error) {
	key := digestOf(token, use)
	t.mu.Lock()
	defer t.mu.Unlock()
	w, found = t.held[key]
	if !found || time.Now().After(w.expires) {
		return worth{}, false, nil
	}
	if err := admit(); err != nil {
		return worth{}, true, err
	}
	delete(t.held, key)
	return w, true, nil
}

func (t *tokens) valid(token, use string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Now().Before(t.held[digestOf(token, use)].expires)
}
