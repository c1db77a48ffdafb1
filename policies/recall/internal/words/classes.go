package words

import "strings"

// Class says what a word does in a search.
type Class uint8

// Only Content words are searched for. The others are cues or are ignored.
const (
	Content  Class = iota
	Stop           // grammar and small talk
	Noise          // articles and interjections, which a repeat may add or drop
	Verdict        // yes or no
	Self           // I, my, saya
	Other          // you, kamu
	Question       // what, berapa
	Remind         // remember, lupa
	When           // when, kapan
	Time           // yesterday, ago, kemarin
	Date           // content that a caller has read as part of a date
	Courtesy       // content, unless the text has no other: "morning", "admin"
)

var classes = func() map[string]Class {
	all := map[string]Class{}
	for class, list := range map[Class]string{
		Noise: `an the oh ah aw aww um uh hmm hm wow whoa hey hi hello btw lol haha hahaha hehe please pls
			halo hai eh wah deh dong sih nih tuh kok lho loh kak kakak gan sis wkwk wkwkwk tolong mohon
			hallo helo hiya heya howdy yo greetings hy ka kk assalamualaikum assalamu alaikum asalamualaikum waalaikumsalam walaikumsalam wr wb punten misi`,
		Verdict:  `yes yeah yep yup no nope nah never iya ya betul benar bukan tidak tak nggak ngga gak ga enggak engga gk tdk belum blm`,
		Self:     `i me my mine myself im ive we us our ours saya aku ku gue gw sy aq kami`,
		Other:    `you your yours yourself youre u ur kamu anda mu kau lu lo km kalian`,
		Question: `what whats which who whom whose where why how apa apakah siapa mana dimana kemana berapa brp kenapa mengapa bagaimana gimana gmn`,
		Remind:   `remind remember recall forgot forget tell ingat inget ingatkan lupa sebutkan`,
		When:     `when kapan`,
		Courtesy: `morning afternoon evening night day weekend sir madam maam mate buddy dear friend team everyone guys folks bot assistant
			help helping helpful appreciated care see talk chat later bless lovely wonderful worries
			pagi siang sore malam malem kabar admin min mimin bang mas mbak mba pak bu bapak om bro bos bantu dibantu bantuan info informasi tanya nanya
			salam hari jumpa sehat sukses semoga ditunggu`,
		Time: `yesterday today tonight tomorrow ago last next recently lately soon since earlier
			kemarin kemaren kmrn besok lusa tadi lalu barusan nanti sejak`,
		Stop: `a about above after again against all almost already also although always am among and another any anybody anyone anything anyway
			are around as at be because been before being below between both but by can cannot cant could d did didnt do does doesnt doing done dont
			down during each either else even ever every everything few for from further get gets getting go goes going gone gonna got gotta
			had has have having he her here hers herself him himself his if in into is isnt it its itself just kind kinda kinds let lets ll lot lots
			m many may maybe might more most much must neither nor not nothing now of off on once one ones only onto or other others out over own
			pretty quite rather re really s same shall she should so some somebody someone something sort still stuff such t than that thats
			their theirs them themselves then there these they thing things this those though through to too type types under until up upon
			ve very wanna was way well went were whether while will with within without would yet
			say said says told mention mentioned know knew think thought want wants wanted need needs
			ok okay k alright sure fine thanks thank thx ty cheers bye goodbye welcome sorry great good nice cool awesome amazing perfect
			glad sounds totally definitely absolutely exactly actually right appreciate noted understood
			ada adalah agak agar aja akan amat antara atas atau bagi bahkan bahwa bakal banget banyak beberapa begini begitu beliau berikut
			bgt biar bila bisa boleh bs buat cuma cuman dah dalam dan dari dengan dg dgn di dia dll dong dr dulu gini gitu hal hanya harus hingga ia ialah
			ingin ini itu jadi jangan jd jg jika juga kah kalau kalo kan karena karna kayak ke kemudian kepada ketika kita klo krn lagi lah lain lebih lg
			maka masih mau memang emang mereka meski mungkin namun nya oleh pada paling para pengen perlu pernah pula pun punya saat saja sama sambil sampai
			sana sangat sdh sebagai sebelum sebuah secara sedang sehingga sekali sekarang selalu semua sendiri seorang seperti serta sesuatu setelah setiap
			si sini situ soal suatu sudah supaya tapi telah tentang terhadap tersebut terus tetapi tp trus udah udh untuk utk yaitu yg yang
			bilang sebut tahu tau coba
			oke okey baik baiklah sip siap mantap makasih makasi mksh tq thankyou thanku nuhun suwun terima kasih terimakasih trims maaf selamat permisi silakan silahkan bagus keren dicatat`,
	} {
		for word := range strings.FieldsSeq(list) {
			all[word] = class
		}
	}
	for class, list := range foreignClasses {
		for word := range strings.FieldsSeq(list) {
			all[fold(word)] = class
		}
	}
	return all
}()
