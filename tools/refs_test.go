package tools_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rtvoice/rtvoice/tools"
)

func TestASchemaThatWouldLoopIsRefused(t *testing.T) {
	doubling := `"d20":{}`
	for i := range 20 {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	for name, schema := range map[string]string{
		"itself":           `{"$ref":"#"}`,
		"in a property":    `{"properties":{"a":{"anyOf":[{"$ref":"#/properties/a"}]}}}`,
		"escaped":          `{"$defs":{"a/b c":{"not":{"$ref":"#/$defs/a~1b%20c"}}}}`,
		"$anchor":          `{"$anchor":"me","allOf":[{"$ref":"#me"}]}`,
		"$dynamicAnchor":   `{"$dynamicAnchor":"me","allOf":[{"$dynamicRef":"#me"}]}`,
		"$id":              `{"$id":"urn:me","allOf":[{"$ref":"urn:me"}]}`,
		"an inner $id":     `{"$defs":{"b":{}},"properties":{"a":{"$id":"urn:a","$ref":"#/$defs/b","$defs":{"b":{"$ref":"#"}}}}}`,
		"dependentSchemas": `{"dependentSchemas":{"a":{"$ref":"#"}}}`,
		"dependencies":     `{"$schema":"http://json-schema.org/draft-07/schema#","dependencies":{"a":{"$ref":"#"}}}`,
		"if and then":      `{"if":true,"then":{"$ref":"#"}}`,
		"in capitals":      `{"AllOf":[{"$REF":"#"}]}`,
		"a million ways":   `{"$ref":"#/$defs/d0","$defs":{` + doubling + `}}`,
	} {
		if _, err := tools.NewSet(echo(schema)); !strings.Contains(fmt.Sprint(err), "$ref") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
