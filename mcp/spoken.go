package mcp

import (
	"fmt"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/internal/consent"
	"github.com/rtvoice/rtvoice/internal/numerals"
)

// The readers here take an answer only if they account for every word of it, so
// that "not four" and "four or five" are asked again.

// padding is English that adds nothing to an answer.
var padding = strings.Fields("please thanks thank you um uh er oh well yes ok okay its it is thats that i id ill like take make lets say the for just of us")

// minDictated is how many single digits in a row are one number, and not a change of mind.
const minDictated = 3

var (
	written = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	// A sign that numerals.Words would drop, though it changes the value.
	signed = regexp.MustCompile(`(^|\s)[-−.,]\d|[%/<>]`)
	// Whether this is a thousand depends on the language.
	grouped = regexp.MustCompile(`\d[.,]\d{3}\b`)
	decimal = regexp.MustCompile(`(\d)\.(\d)`)
	address = strings.NewReplacer(" at ", "@", " dot ", ".", " dash ", "-", " hyphen ", "-", " underscore ", "_", " slash ", "/")
)

func unpadded(words []string) []string {
	return slices.DeleteFunc(words, func(w string) bool { return slices.Contains(padding, w) })
}

func trimmed(said string) string {
	return strings.TrimSpace(strings.TrimRight(strings.TrimSpace(said), ".!。"))
}

// isPlainNo is stricter than [consent.Judge], for which "I don't know" and "no idea" are a no.
func isPlainNo(said string, languages []string) bool {
	no := false
	for _, word := range numerals.Words(said) {
		switch verdict := consent.Judge(word, languages); {
		case verdict == consent.No:
			no = true
		case verdict == consent.Yes || !slices.Contains(padding, word):
			return false
		}
	}
	return no
}

// readNumber allows one word of the question after the number, as in "four people".
func readNumber(said, question string, languages []string) (float64, bool) {
	if len(languages) > 0 && !strings.HasPrefix(strings.ToLower(languages[0]), "en") && grouped.MatchString(said) {
		return 0, false
	}
	text := trimmed(said)
	if !written.MatchString(text) {
		if signed.MatchString(text) {
			return 0, false
		}
		words := unpadded(numerals.Words(decimal.ReplaceAllString(text, "$1 point $2")))
		if last := len(words) - 1; last > 0 && isUnit(words[last], question) {
			words = words[:last]
		}
		text = numeral(words)
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && written.MatchString(text) && max(n, -n) <= 1<<53
}

func isUnit(word, question string) bool {
	changesValue := []string{"hundred", "thousand", "million", "billion", "dozen", "half", "more", "less", "or", "not", "no"}
	return !isDigits(word) && !slices.Contains(changesValue, word) && slices.Contains(numerals.Words(question), word)
}

// numeral writes words such as "minus 3 point 1 4" as one number.
func numeral(words []string) string {
	if len(words) > 0 && (words[0] == "minus" || words[0] == "negative") {
		return "-" + numeral(words[1:])
	}
	if i := slices.Index(words, "point"); i >= 0 {
		return numeral(words[:i]) + "." + strings.Join(words[i+1:], "")
	}
	if joined := strings.Join(words, ""); len(words) == 1 || len(words) >= minDictated && len(joined) == len(words) {
		return joined
	}
	return ""
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// readOptions returns the values of the options that were named, by title or by value.
func readOptions(said string, options []option) (chosen []any) {
	var picked []int
	for words := numerals.Words(said); len(words) > 0; {
		i, used := longestOption(words, options)
		switch {
		case used > 0 && i < 0:
			return nil // two options sound alike
		case used > 0:
			if !slices.Contains(picked, i) {
				picked, chosen = append(picked, i), append(chosen, options[i].Const)
			}
		case words[0] == "1" && len(words) == 1: // "the blue one"
		case words[0] != "and" && !slices.Contains(padding, words[0]):
			return nil
		}
		words = words[max(used, 1):]
	}
	return chosen
}

// longestOption returns the option with which words begin, or -1 if there are two.
func longestOption(words []string, options []option) (index, used int) {
	for i, o := range options {
		for _, name := range []string{o.Title, fmt.Sprint(o.Const)} {
			switch name := numerals.Words(name); {
			case len(name) > len(words) || !slices.Equal(name, words[:len(name)]):
			case len(name) > used:
				index, used = i, len(name)
			case len(name) == used && i != index:
				index = -1
			}
		}
	}
	return index, used
}

// readText returns what the words may mean as a string of that format, the likeliest first.
func readText(said, format string) []any {
	text := trimmed(said)
	switch format {
	case "email":
		text = address.Replace(strings.ToLower(text))
		if parsed, err := mail.ParseAddress(text); err != nil || parsed.Address != text {
			return nil
		}
	case "uri":
		text = address.Replace(text)
		if u, err := url.Parse(text); err != nil || u.Scheme == "" || strings.Contains(text, " ") {
			return nil
		}
	case "date":
		text = readDate(text)
	case "date-time":
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			return nil
		}
	}
	if text == "" {
		return nil
	}
	if digits := strings.Join(numerals.Words(text), ""); format == "" && isDigits(digits) {
		return []any{text, digits} // for a code whose pattern wants digits
	}
	return []any{text}
}

// readDate takes a whole date with its month in words, or in ISO order. "3/4/2027" could be either of two days.
func readDate(said string) string {
	words := strings.Join(unpadded(numerals.Words(said)), " ")
	for _, layout := range []string{"2006 1 2", "2 January 2006", "January 2 2006"} {
		if date, err := time.Parse(layout, words); err == nil {
			return date.Format(time.DateOnly)
		}
	}
	return ""
}
