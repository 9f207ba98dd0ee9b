package consent

// An entry is in lower case, without punctuation. Only words that can mean
// nothing else belong in yes. Each no is one word.
var vocabularies = map[string]vocabulary{
	"en": {
		yes: []string{"yes", "yeah", "yep", "sure", "okay", "ok", "correct", "go ahead", "do it", "please do", "yes please", "yes thanks", "yes thank you", "that's right", "no problem", "no worries", "why not"},
		no:  []string{"no", "nope", "don't", "cancel", "stop"},
	},
	"de": {
		yes: []string{"ja", "jawohl", "genau", "gerne", "okay", "ok", "einverstanden", "ja bitte", "kein problem"},
		no:  []string{"nein", "nee", "abbrechen", "stopp"},
	},
	"fr": {
		yes: []string{"oui", "ouais", "d'accord", "okay", "ok", "allez y", "oui merci", "oui s'il vous plaît", "pas de problème"},
		no:  []string{"non", "annulez", "stop"},
	},
	"es": {
		yes: []string{"sí", "si", "vale", "claro", "adelante", "de acuerdo", "ok", "sí por favor", "no hay problema", "cómo no"},
		no:  []string{"no", "cancela", "cancelar"},
	},
	"it": {
		yes: []string{"sì", "si", "certo", "va bene", "d'accordo", "proceda", "ok", "sì grazie", "perché no"},
		no:  []string{"no", "annulla"},
	},
	"pt": {
		yes: []string{"sim", "claro", "pode", "ok", "sim por favor", "sem problema"},
		no:  []string{"não", "cancelar"},
	},
	"nl": {
		yes: []string{"ja", "jazeker", "akkoord", "oké", "ok", "ja graag", "geen probleem"},
		no:  []string{"nee", "annuleren", "stop"},
	},
	"pl": {
		yes: []string{"tak", "dobrze", "zgoda", "ok", "tak proszę", "nie ma problemu"},
		no:  []string{"nie", "anuluj"},
	},
	"sv": {
		yes: []string{"ja", "javisst", "okej", "ok", "ja tack", "inga problem"},
		no:  []string{"nej", "avbryt"},
	},
}
