package recall

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/redaction"
)

func essay(subject string, n int) string {
	return strings.Repeat(fmt.Sprintf("Tip %d: many people find that a %s needs regular care, and a good %s guide explains the basics well. ", n, subject, subject), 20)
}

func TestLongAnswersLeaveRoomForWhatTheUserSaid(t *testing.T) {
	c := newChat()
	const fact = "Can you suggest a weekend trip? By the way, I bought a road bike in May and I ride it to work."
	c.user(fact)
	for n := range 12 {
		c.later(day)
		c.user(fmt.Sprint("Give me list ", n))
		c.assistant(essay("road bike", n))
	}
	hits := c.Search(c.query("When did I buy my road bike?", 0))
	sources := map[string]bool{}
	for _, hit := range hits {
		sources[hit.SourceIDs[0]] = true
	}
	if hits[0].Text != fact || len(sources) != len(hits) {
		t.Errorf("got %.60q", texts(hits))
	}
}

func TestALongAnswerIsRecalledWhenItIsWhatIsAskedFor(t *testing.T) {
	c := newChat()
	c.user("How do returns work?")
	c.assistant("A refund is paid within 14 days of the return.\n\n" + essay("parcel", 1) + "\n\nA refund to a gift card takes 3 days.")
	c.later(day)
	c.user("My cat is called Miso")
	for _, question := range []string{"How many days does a refund take?", "What did you say about refunds?"} {
		hits := c.recall(question)
		if !slices.ContainsFunc(hits, func(h Hit) bool { return strings.Contains(h.Text, "14 days") && strings.Contains(h.Text, "3 days") }) {
			t.Errorf("%q recalls %.80q", question, texts(hits))
		}
	}
}

func TestAGreetingRecallsNothing(t *testing.T) {
	greetings := []string{
		"makasih min", "min", "Selamat pagi kak", "Good morning!", "halooo admin", "Assalamualaikum", "How are you today?", "apa kabar?",
		"thanks for your help", "have a nice day", "permisi, mau nanya", "Terima kasih atas bantuannya", "siang mas", "can you help me?",
	}
	c := newChat()
	c.user(greetings...)
	c.user("Saya lari pagi tiap hari", "I take my pills in the morning", "The admin locked my account")
	for _, greeting := range greetings {
		if got := c.recall(greeting); got != nil {
			t.Errorf("%q recalls %q", greeting, texts(got))
		}
	}
	if got := c.best("What do I do in the morning?"); !strings.Contains(got, "pills") && !strings.Contains(got, "lari") {
		t.Errorf("got %q", got)
	}
}

func TestAffixesOfOtherLanguages(t *testing.T) {
	facts := map[string]string{
		"سيارتي حمراء":                 "ما لون السيارة؟",
		"저는 땅콩에 알레르기가 있어요.":            "내 알레르기는 뭐야?",
		"회사는 판교에 있습니다.":                "회사가 어디에 있어요?",
		"Мою собаку зовут Рекс":        "Как зовут мою собаку?",
		"Я работаю в больнице":         "Где моя работа?",
		"Arabamın rengi kırmızı":       "Arabam ne renk?",
		"Koirani nimi on Musti":        "Mikä on koiran nimi?",
		"הכלב שלי נקרא רקס":            "מה השם של כלבי?",
		"मेरी बेटियों का स्कूल दूर है": "मेरी बेटी कहाँ है?",
	}
	c := newChat()
	for _, fact := range slices.Sorted(maps.Keys(facts)) {
		c.later(day)
		c.user(fact)
	}
	for fact, question := range facts {
		if got := texts(c.recall(question)); !slices.Contains(got, fact) {
			t.Errorf("%q recalls %q", question, got)
		}
	}
}

func TestPlaceholdersAreFoundByKindAndByValue(t *testing.T) {
	c := newChat()
	for _, text := range []string{
		"kirim ke [ADDRESS_1], Depok", "[NAME_1] loves tulips", "[NAME_2] loves chess", "you can use [PHONE_1]", "I was born on [BIRTH_DATE_1]", "I have 1 cat and 2 dogs",
		"send the invoice to " + placeholders.Gone(redaction.IBAN), "ask " + placeholders.Gone(redaction.Name),
	} {
		c.later(day)
		c.user(text)
	}
	for question, want := range map[string]string{
		"alamat saya apa?": "Depok", "What does [NAME_2] love?": "chess", "What does [NAME_1] love?": "tulips",
		"What is my IBAN?": "invoice", "What is my phone number?": "[PHONE_1]", "What is my date of birth?": "born",
	} {
		if got := texts(c.recall(question)); len(got) == 0 || !strings.Contains(got[0], want) {
			t.Errorf("%q recalls %q", question, got)
		}
	}
	for _, text := range []string{"[EMAIL_1]", "Hi, I'm [NAME_3]", "Who is [NAME]?", "What have I kept?"} {
		if got := c.recall(text); got != nil {
			t.Errorf("%q recalls %q", text, texts(got))
		}
	}
}

func TestSkippedTurnsUseNoPlace(t *testing.T) {
	c := newChat()
	c.user("My dog is called Rex", "My dog likes cheese")
	q := c.query("What is my dog called?", 0)
	q.Limit, q.Skip = 1, func(id string) bool { return id == "t1" }
	if got := texts(c.Search(q)); !slices.Equal(got, []string{"My dog likes cheese"}) {
		t.Errorf("got %q", got)
	}
}
