package attrgen

import (
	"slices"
	"strings"
	"unicode"
)

// initialisms are written in capitals when they start a name: hp gives HP and SetHP.
var initialisms = []string{"hp", "id", "mp", "url", "xp"}

func toExportedName(name string) string {
	letters := []rune(name)
	end := slices.IndexFunc(letters, func(r rune) bool { return !unicode.IsLower(r) })
	if end < 0 {
		end = len(letters)
	}
	if !slices.Contains(initialisms, string(letters[:end])) {
		end = 1
	}
	return strings.ToUpper(string(letters[:end])) + string(letters[end:])
}

// getter returns the name of a field's getter, or "" if it has none.
func (st *structModel) getter(f fieldModel) string {
	if st.private {
		return ""
	}
	return toExportedName(f.Name())
}

// setter returns the name of a field's setter, or "" if it has none.
func (st *structModel) setter(f fieldModel) string {
	switch {
	case f.shape == nodeValue:
		return ""
	case st.private:
		return "set" + toExportedName(f.Name())
	default:
		return "Set" + toExportedName(f.Name())
	}
}

// receiver is the type's first letter, as hand-written methods would have it.
func (st *structModel) receiver() string {
	if first := []rune(st.name())[0]; unicode.IsLetter(first) {
		return string(unicode.ToLower(first))
	}
	return "s"
}
