package consent

// An entry is in lower case, without punctuation. Only words that can mean
// nothing else belong in yes. Each no is one word.
var vocabularies = map[string]vocabulary{
	"en": {
		yes:       []string{"yes", "yeah", "yep", "sure", "okay", "ok", "correct", "go ahead", "do it", "please do", "yes please", "yes thanks", "yes thank you", "that's right", "no problem", "no worries", "why not"},
		no:        []string{"no", "nope", "don't", "cancel", "stop"},
		goOn:      []string{"yes", "yeah", "yea", "yay", "yep", "yup", "right", "sure", "of course", "exactly", "alright", "all right", "i see", "got it", "go on", "oh", "great", "good", "cool", "nice"},
		neverMind: []string{"never mind", "nevermind", "forget it", "forget about it", "don't bother", "don't worry about it"},
		around:    []string{"actually", "sorry", "just", "then", "that", "thanks", "thank you", "oh", "no"},
	},
	"de": {
		yes:       []string{"ja", "jawohl", "genau", "gerne", "okay", "ok", "einverstanden", "ja bitte", "kein problem"},
		no:        []string{"nein", "nee", "abbrechen", "stopp"},
		goOn:      []string{"ja", "genau", "gut", "richtig", "verstehe", "ach so"},
		neverMind: []string{"vergiss es", "vergessen sie es", "hat sich erledigt"},
		around:    []string{"ach", "nein", "danke"},
	},
	"fr": {
		yes:       []string{"oui", "ouais", "d'accord", "okay", "ok", "allez y", "oui merci", "oui s'il vous plaît", "pas de problème"},
		no:        []string{"non", "annulez", "stop"},
		goOn:      []string{"oui", "ouais", "d'accord", "je vois", "bien"},
		neverMind: []string{"laisse tomber", "laissez tomber"},
		around:    []string{"non", "merci", "finalement"},
	},
	"es": {
		yes:       []string{"sí", "si", "vale", "claro", "adelante", "de acuerdo", "ok", "sí por favor", "no hay problema", "cómo no"},
		no:        []string{"no", "cancela", "cancelar"},
		goOn:      []string{"sí", "ya", "vale", "claro", "ajá", "entiendo"},
		neverMind: []string{"déjalo", "déjelo", "olvídalo", "olvídelo"},
		around:    []string{"no", "gracias", "mejor"},
	},
	"it": {
		yes:       []string{"sì", "si", "certo", "va bene", "d'accordo", "proceda", "ok", "sì grazie", "perché no"},
		no:        []string{"no", "annulla"},
		goOn:      []string{"sì", "certo", "va bene", "capisco"},
		neverMind: []string{"lascia stare", "lasci stare", "lascia perdere", "lasci perdere"},
		around:    []string{"no", "grazie"},
	},
	"pt": {
		yes:       []string{"sim", "claro", "pode", "ok", "sim por favor", "sem problema"},
		no:        []string{"não", "cancelar"},
		goOn:      []string{"sim", "certo", "tá", "pois", "entendi", "aham"},
		neverMind: []string{"esquece", "esqueça", "deixa pra lá", "deixe estar"},
		around:    []string{"não", "obrigado", "obrigada"},
	},
	"nl": {
		yes:       []string{"ja", "jazeker", "akkoord", "oké", "ok", "ja graag", "geen probleem"},
		no:        []string{"nee", "annuleren", "stop"},
		goOn:      []string{"ja", "oké", "precies", "goed"},
		neverMind: []string{"laat maar", "laat maar zitten"},
		around:    []string{"nee", "bedankt"},
	},
	"pl": {
		yes:       []string{"tak", "dobrze", "zgoda", "ok", "tak proszę", "nie ma problemu"},
		no:        []string{"nie", "anuluj"},
		goOn:      []string{"tak", "dobrze", "jasne", "rozumiem"},
		neverMind: []string{"nieważne", "mniejsza z tym"},
		around:    []string{"nie", "dziękuję", "już"},
	},
	"sv": {
		yes:       []string{"ja", "javisst", "okej", "ok", "ja tack", "inga problem"},
		no:        []string{"nej", "avbryt"},
		goOn:      []string{"ja", "jo", "okej", "precis", "just det", "jaha"},
		neverMind: []string{"glöm det", "strunt samma"},
		around:    []string{"nej", "tack"},
	},
}
