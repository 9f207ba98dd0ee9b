// Package consent reads the few stock answers that need no model: a plain yes or
// no, "mm-hm" and "never mind".
package consent

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/language"
)

// Verdict is what an answer to a request for consent amounts to.
type Verdict uint8

// Doubt is neither a plain yes nor anything with a no in it.
const (
	Doubt Verdict = iota
	Yes
	No
)

type vocabulary struct {
	yes, no   []string
	goOn      []string // what a listener says so as not to interrupt
	neverMind []string
	around    []string // what may stand beside one of neverMind
}

// longestPhrase is in words.
const longestPhrase = 4

// Judge reads an answer in any of the languages; one that has no list counts as
// English. It is a yes only if it is made of nothing but words for yes, so
// "yes, but six" is not. A no anywhere outside such words is a no.
func Judge(answer string, languages []string) Verdict {
	v := vocabularyOf(languages)
	words := wordsOf(answer)
	verdict := Yes
	if len(words) == 0 || strings.ContainsAny(answer, "?¿") {
		verdict = Doubt
	}
	for len(words) > 0 {
		n := min(len(words), longestPhrase)
		for n > 0 && !v.isYes(words[:n], answer) {
			n--
		}
		switch {
		case n > 0:
		case slices.Contains(v.no, words[0]):
			return No
		default:
			verdict = Doubt
		}
		words = words[max(n, 1):]
	}
	return verdict
}

// Word returns a plain yes or no in the first of the languages.
func Word(yes bool, languages []string) string {
	v := vocabularyOf(languages)
	if yes {
		return v.yes[0]
	}
	return v.no[0]
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(text, "’", "'")), func(r rune) bool {
		return r != '\'' && (unicode.IsSpace(r) || unicode.IsPunct(r))
	})
}

// isYes takes an idiom with a no in it only as it is written: "no, problem" is not one.
func (v vocabulary) isYes(words []string, answer string) bool {
	phrase := strings.Join(words, " ")
	negative := slices.ContainsFunc(words, func(w string) bool { return slices.Contains(v.no, w) })
	return slices.Contains(v.yes, phrase) && (!negative || strings.Contains(strings.ToLower(answer), phrase))
}

func vocabularyOf(languages []string) (all vocabulary) {
	if len(languages) == 0 {
		return vocabularies["en"]
	}
	for _, tag := range languages {
		base, _ := language.Make(tag).Base()
		v, ok := vocabularies[base.String()]
		if !ok {
			v = vocabularies["en"]
		}
		all.yes, all.no = append(all.yes, v.yes...), append(all.no, v.no...)
		all.goOn, all.neverMind, all.around = append(all.goOn, v.goOn...), append(all.neverMind, v.neverMind...), append(all.around, v.around...)
	}
	return all
}
