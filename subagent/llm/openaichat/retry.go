package openaichat

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

const (
	maxTries   = 3
	firstPause = 400 * time.Millisecond
	// maxPause is the longest Retry-After that is worth a listener's wait.
	maxPause = 10 * time.Second
)

// retryAfter says whether to try again after err, and how long to wait first.
func (a *attempt) retryAfter(err error, tries int) (time.Duration, bool) {
	if tries >= maxTries || a.streamed && !a.revocable || !a.mayPass(err) {
		return 0, false
	}
	if wait, ok := askedPause(a.header); ok {
		return wait, wait <= maxPause
	}
	wait := firstPause << (tries - 1)
	return wait + rand.N(wait/4), true
}

func (a *attempt) mayPass(err error) bool {
	var (
		api     *openai.APIError
		network *url.Error
	)
	advice := a.header.Get("X-Should-Retry")
	switch {
	case outOfQuota(err), advice == "false":
		return false
	case a.status >= http.StatusBadRequest:
		return advice == "true" || a.status >= http.StatusInternalServerError || a.status == http.StatusRequestTimeout ||
			a.status == http.StatusConflict || a.status == http.StatusTooManyRequests
	case errors.As(err, &api): // in the middle of a stream
		return api.Type != "invalid_request_error"
	}
	return errors.Is(err, errStalled) || errors.Is(err, errCutShort) || a.status == 0 && errors.As(err, &network)
}

func outOfQuota(err error) bool {
	var api *openai.APIError
	return errors.As(err, &api) && (api.Type == "insufficient_quota" || api.Code == "insufficient_quota")
}

// askedPause reads the wait that the server asked for.
func askedPause(h http.Header) (time.Duration, bool) {
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return seconds(ms / 1000), true
	}
	if s, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil && s >= 0 {
		return seconds(s), true
	}
	at, err := http.ParseTime(h.Get("Retry-After"))
	return time.Until(at), err == nil
}

// seconds stops at an hour, short of overflow.
func seconds(s float64) time.Duration { return time.Duration(min(s, 3600) * float64(time.Second)) }
