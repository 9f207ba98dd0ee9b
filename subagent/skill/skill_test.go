package skill_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rtvoice/rtvoice/subagent/skill"
	"github.com/rtvoice/rtvoice/tools"
)

const refunds = "---\nname: refunds\ndescription: >\n  Refunds at\n  the café.\nlicense: MIT\nmetadata: {tags: [a, b]}\n---\n\nAsk why.\n\n---\nBe kind.\n"

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(content), 0o644))
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line with %q", err, want)
	}
}

// loadSkill calls the tool for a task in plan mode that has seen restricted data.
func loadSkill(t *testing.T, skills []skill.Skill, name, file string, offset int) tools.Result {
	t.Helper()
	tool, _ := skill.Tool(skills)
	set, err := tools.NewSet(tool)
	must(t, err)
	taint := new(tools.Taint)
	taint.Raise(tools.Restricted)
	ctx := tools.WithScope(t.Context(), tools.Scope{Taint: taint, Mode: tools.Plan})
	text, _ := json.Marshal(map[string]any{"name": name, "file": file, "offset": offset})
	return new(tools.Gate).Run(ctx, set, tools.Call{Name: "load_skill", Arguments: string(text)})
}

func TestSkillAsUsersSaveIt(t *testing.T) {
	crlf := strings.ReplaceAll(refunds, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	want := skill.Skill{Name: "refunds", Description: "Refunds at the café.", Body: "Ask why.\n\n---\nBe kind."}
	for _, text := range []string{refunds, crlf, "\ufeff" + crlf, utf16, "\n" + strings.Replace(refunds, "---", "--- ", 2)} {
		skills, err := skill.Load(folderOf(t, map[string]string{"SKILL.md": text}))
		if err != nil || len(skills) != 1 || skills[0] != want {
			t.Errorf("%q: %+v, %v", text, skills, err)
		}
	}
}

func TestFolderOfSkills(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"a/SKILL.md": refunds, "tables/SKILL.md": "---\ndescription: Seats.\n---\nSeat them.",
		"README.md": "", "images/a.png": "", ".old/SKILL.md": refunds,
	})
	skills, err := skill.Load(dir)
	if err != nil || len(skills) != 2 || skills[0].Name != "refunds" || skills[1].Name != "tables" {
		t.Errorf("%+v, %v", skills, err)
	}
	for path, want := range map[string]string{".old": "both named", "images": "no SKILL.md", "none": "name a folder", "a/SKILL.md": "name a folder"} {
		_, err := skill.Load(dir, filepath.Join(dir, path))
		wantError(t, err, want)
	}
}

func TestBadSkillNamesItsFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"# Refunds":        "SKILL.md:1: the front matter is missing",
		"\n---\nname: a\n": "SKILL.md:2: the front matter never ends",
		"---\nname: a\ndescription: Use when: asked\n---\nx": "SKILL.md:3: ",
		"---\ndescription: b\nname: [a]\n---\nx":             "SKILL.md:3: name must be text",
		"---\nname: a\nname: b\n---\nx":                      "SKILL.md:3: ",
		"---\nwords\n---\nx":                                 "SKILL.md:2: ",
		"---\n---\nx":                                        "has no description",
		"---\ndescription: b\n---\n":                         "has no instructions",
		"---\ndescription: caf\xe9\n---\nx":                  "saved as UTF-8",
		"---\na: " + strings.Repeat("[", 9000) + "\n---\nx":  "larger than 8 KiB",
		refunds + strings.Repeat("x", 256<<10):               "limit of 256 KiB",
	} {
		_, err := skill.Load(folderOf(t, map[string]string{"SKILL.md": text}))
		wantError(t, err, want)
	}
}

func TestAliasesInFrontMatterAreNotExpanded(t *testing.T) {
	text := "---\na0: &a0 [x, x]\n"
	for i := range 60 {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	_, err := skill.Load(folderOf(t, map[string]string{"SKILL.md": text + "description: b\n---\nx"}))
	must(t, err)
	_, err = skill.Load(folderOf(t, map[string]string{"SKILL.md": text + "description: *a60\n---\nx"}))
	wantError(t, err, "must be text")
}

func TestValidate(t *testing.T) {
	good := skill.Skill{Name: "a", Body: "b", Preload: true}
	must(t, skill.Validate([]skill.Skill{good}))
	for want, skills := range map[string][]skill.Skill{
		"skill 2 has no name": {good, {}},
		"two skills":          {good, good},
		"one line":            {{Name: "a\nb"}},
		"no description":      {{Name: "a", Body: "b"}},
		"shorten":             {{Name: "a", Body: "b", Description: strings.Repeat("d", 1025)}},
		"fewer":               make([]skill.Skill, 201),
	} {
		wantError(t, skill.Validate(skills), want)
	}
}

func TestNothingToLoadMeansNoTool(t *testing.T) {
	preloaded := []skill.Skill{{Name: "a", Body: "b", Preload: true}}
	if _, ok := skill.Tool(preloaded); ok || skill.Prompt(nil) != "" || strings.Contains(skill.Prompt(preloaded), "load_skill") {
		t.Error("there is nothing to load")
	}
	preloaded[0].Files = os.DirFS(t.TempDir())
	if _, ok := skill.Tool(preloaded); !ok || !strings.Contains(skill.Prompt(preloaded), "load_skill") {
		t.Error("a preloaded skill's files cannot be read")
	}
}

func TestFilesAreConfinedToTheSkill(t *testing.T) {
	top := folderOf(t, map[string]string{
		"secret": "private", "s/SKILL.md": refunds, "s/ref/a.md": "\ufeffrates\r\n", "s/logo.png": "\x00", "s/.env": "private", "s/.git/config": "private",
	})
	dir := filepath.Join(top, "s")
	must(t, os.Symlink("../secret", filepath.Join(dir, "link")))
	must(t, os.Symlink(top, filepath.Join(dir, "up")))
	loaded, err := skill.Load(dir)
	must(t, err)
	if _, err := loaded[0].Files.Open("link"); err == nil {
		t.Error("a link leads out of Files")
	}
	byHand := []skill.Skill{{Name: "refunds", Files: os.DirFS(dir)}}
	for _, skills := range [][]skill.Skill{loaded, byHand} {
		if r := loadSkill(t, skills, "refunds", "", 0); !strings.HasSuffix(r.Text, "reads:\nlogo.png\nref/a.md") {
			t.Error(r.Text)
		}
		if r := loadSkill(t, skills, "refunds", "./ref/a.md", 0); r.Text != "rates\n" {
			t.Error(r.Text)
		}
		for _, file := range []string{"link", "up/secret", "../secret", filepath.Join(top, "secret"), ".env", ".git/config", "ref", "none", "logo.png"} {
			if r := loadSkill(t, skills, "refunds", file, 0); r.Outcome != tools.Failure {
				t.Errorf("%s: %+v", file, r)
			}
		}
	}
	if r := loadSkill(t, loaded, "refund", "", 0); !strings.Contains(r.Text, "the skills are [refunds]") {
		t.Error(r.Text)
	}
}

func TestLongSkillIsReadInPages(t *testing.T) {
	skills := []skill.Skill{{Name: "a", Body: "x" + strings.Repeat("€", 25_000)}}
	note, got, offset := regexp.MustCompile(`\n\[.* offset (\d+)\.\]$`), "", 0
	for range 3 {
		page := loadSkill(t, skills, "a", "", offset).Text
		got += note.ReplaceAllString(page, "")
		if m := note.FindStringSubmatch(page); m != nil {
			offset, _ = strconv.Atoi(m[1])
		}
	}
	if got != skills[0].Body {
		t.Errorf("read %d bytes of %d", len(got), len(skills[0].Body))
	}
}
