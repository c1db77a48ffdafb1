package summary

import "strings"

const maxToolFields = 4

// toolFields picks the first few identifiers of a tool result, each with its
// key if the result is JSON. The assistant's answer usually repeats what matters.
func toolFields(result string) string {
	var room [256]byte
	out, fields := room[:0], 0
	for i := 0; i < min(len(result), maxToolBytes) && fields < maxToolFields; {
		end, form := wordAt(result, i)
		if end > i && !strings.HasPrefix(result[end:], `":`) {
			key := keyBefore(result[:i])
			if isIdentifier(result, i, end, form) && (form&hasDigit != 0 || form&hasLower == 0) || key == "status" && end-i <= maxCueBytes && at(result, end) == '"' {
				if fields++; fields > 1 {
					out = append(out, ", "...)
				}
				if key != "" {
					out = append(append(out, key...), ' ')
				}
				out = append(out, result[i:end]...)
			}
		}
		i = max(end, i+1)
	}
	return string(out)
}

// keyBefore returns the JSON key whose value starts where text ends, if any.
func keyBefore(text string) string {
	const maxKeyBytes = 32
	text, isValue := strings.CutSuffix(strings.TrimRight(text, `" [`), `":`)
	if !isValue {
		return ""
	}
	start := len(text)
	for isWordByte(at(text, start-1)) {
		start--
	}
	if len(text)-start > maxKeyBytes {
		return ""
	}
	return text[start:]
}
