package redaction

// These cases are model-written, in the notation of cases_test.go. All values are invented.

var addressCases = []string{
	"kirim ke «ADDRESS|Jl. Kenanga No. 12 RT 03/RW 05», Depok. Rek BCA «BANK_ACCOUNT|5270123456»",
	"«ADDRESS|Jl. Jend. Sudirman Kav. 52-53, Senayan, Kebayoran Baru», Jakarta Selatan «ADDRESS|12190»",
	"alamat: «ADDRESS|Perum Griya Asri Blok C2 No.7, Kel. Sukamaju, Kec. Cilodong», Kota Depok, Jawa Barat «ADDRESS|16415» ya kak",
	"rumahku di «ADDRESS|jl melati 5 gg mawar no 3» bandung, ongkirnya berapa",
	"«ADDRESS|Kp. Cibogo RT.02/RW.07 Desa Sukaraja Kec. Cibeureum» Kab. Sukabumi",
	"«ADDRESS|JL. RAYA BOGOR KM 24 NO 8», JAKARTA TIMUR",
	"«ADDRESS|Jl.Anggrek IV No.21A», Bekasi",
	"«ADDRESS|Dusun Krajan RT03 RW01, Sumberejo», Malang",
	"tolong antar ke «ADDRESS|Jalan Teuku Umar 88» Denpasar besok",
	"«ADDRESS|Apartemen Kalibata City Tower B Lt. 12 Unit 5» atas nama saya",
	"alamat saya «ADDRESS|Bukit Indah Permai 14», Batam",
	"pindah ke «ADDRESS|Taman Sari Blok AB 3 no 9» minggu lalu",
	"«ADDRESS|Jl. 17 Agustus No. 4», Manado, hp «PHONE|081234567890»",
	"«ADDRESS|Gg. H. Saleh No. 3 RT/RW 004/012». Pesan 2 porsi",
	"«ADDRESS|jl. pahlawan, sukun», malang",
	"«ADDRESS|Cempaka Putih Tengah 27 RT 5 RW 8» Jakarta",
	"I live at «ADDRESS|221B Baker Street», London «ADDRESS|NW1 6XE».",
	"Ship to «ADDRESS|1600 N. Maple Ave, Apt 4B», Springfield, IL «ADDRESS|62704» please",
	"my new address is «ADDRESS|38 ramblewood street» yakima wa «ADDRESS|98908»",
	"«ADDRESS|350 5th Avenue, Suite 3300»\nNew York, NY «ADDRESS|10118-0110»",
	"«ADDRESS|944 carriage drive»",
	"we moved to «ADDRESS|12 Orchard Way» last week",
	"It's «ADDRESS|Flat 2, 14 High St». Can you come at 5?",
	"address: «ADDRESS|435 Hillcrest», Boston",
	"send it to «ADDRESS|P.O. Box 1234», Austin",
	"Wir wohnen in der «ADDRESS|Hauptstraße 12», Berlin; «ADDRESS|12 Rue de la Paix», Paris",
	"«ADDRESS|po box 8963» austin tx «ADDRESS|78701»", "«ADDRESS|Cilandak Tengah no 5», Jakarta",
	"She lives at «ADDRESS|Nad Lesem 31» now",
}

var personalCases = []string{
	"no rekening BCA «BANK_ACCOUNT|0123456789»",
	"tf ke mandiri «BANK_ACCOUNT|137-00-1234567-8» sebesar 1500000",
	"norek: «BANK_ACCOUNT|0021 0100 1234 567»",
	"«BANK_ACCOUNT|5270123456» a.n. Budi, atau «BANK_ACCOUNT|8830123456» (BNI)",
	"my account number is «BANK_ACCOUNT|12345678», routing number 021000021",
	"refund to my checking account «BANK_ACCOUNT|000123456789»",
	"I was born on «BIRTH_DATE|March 12th, 1990» and fly on March 20, 2027",
	"DOB: «BIRTH_DATE|03/12/1990», date of birth «BIRTH_DATE|1990-03-12».",
	"tgl lahir saya «BIRTH_DATE|17 Agustus 1985», TTL: Bandung, «BIRTH_DATE|17-08-85»",
	"my birthday is the «BIRTH_DATE|3rd of May 1999»",
	"«BIRTH_DATE|12.03.1990» is my date of birth",
	"d.o.b. «BIRTH_DATE|12-03-1990»",
	"tanggal lahirnya «BIRTH_DATE|17081985»",
	"passport number «PASSPORT|C1234567», no paspor saya «PASSPORT|X 7654321»",
	"my passport is «PASSPORT|533380006» and hers, passport no. «PASSPORT|C01X00T47»",
	"«PASSPORT|E1234567» is my passport number",
}

var harmlessCases = []string{
	"aplikasinya ga jalan 2 hari", "masih di jalan, 10 menit lagi", "jalan kaki 5 menit dari stasiun", "mau jalan-jalan ke Bali 3 hari",
	"macet di Jl. Sudirman dari tadi", "kirim ke Depok 16415 berapa?", "kode pos 40135", "my zip is 94306", "pulang kampung tanggal 12",
	"sudah lapor ke pak RT 2 kali", "alamatnya salah, 2 paket nyasar", "alamat email saya ganti", "saya tinggal di Bandung 3 tahun",
	"it's a 2 hour drive", "I need a 500 gb hard drive", "there is 1 other way", "a restaurant on Main Street", "on 21 st june", "I live in Boston",
	"upgrade to Windows 11", "send it to Gate 12", "I moved on March 3", "change my address to the new one", "the address has 2 typos",
	"I'll take 2 please, close the ticket", "we booked suite 12 for 3 nights", "send 2 Large Pizzas", "a flat 20 dollar fee", "I need 1 box",
	"I have 2 questions on ID 55512", "2 items 150000", "at 5 we cross 2 bridges", "2 small mountain bikes", "2 mountain bikes", "kursi no 12 ya",
	"Taman Mini 2 tiket berapa?", "In 2019 Supreme Court ruled",
	"transfer ke BCA 1500000", "saldo rekening 25.000.000", "virtual account 8808123456789012", "account id 55512345", "call BCA 1500888",
	"born in 1990", "her birthday party is on 12 March 2027", "my birthday is 12 March", "passport expires 12/03/2030", "biaya paspor 650000",
	"kirim ulang tanggal 12/03/2027",
}

var codeCases = []string{
	`password = request.form["password"]`, "password = getpass()", "self.password = password", "password: string;", "pwd = os.getcwd()",
	"const token = await getToken();", "api_key = process.env.OPENAI_API_KEY", "connect(user=user, password=password)", "$password = $_POST['pw'];",
	"if password == confirm_password:", "password: req.body.password,", "password = hashedPassword", "PASSWORD=$DB_PASSWORD", "def login(password: str):",
	"secret_key = os.environ.get('SECRET_KEY2')", "password = models.CharField(max_length=128)", "password VARCHAR(255) NOT NULL",
	`<input type="password" name="password" id="pw1">`, `key = "user:123:profile"`, "x = 9876543210;", "lottery 04 11 23 35 42 49",
	"ssh -i key.pem ubuntu@host.example.com",
	"git@github.com:acme/shop.git", "scp a.txt deploy@example.com:/srv", "y = x @ self.weights",
	"what is 4294967296 / 1024?", "7234567891 * 3 = ?", "12 + 9876543210", "is 2147483647 prime", "sqrt 9876543211", "500 - 120 - 1000 = ?",
	"[4155550123, 12, 7]", "sort 12, 9876543210, 345", "12 18 24 30 36 42 48 54", "100 250 1000", "2019 2020 2021 2022", "scores 415 555 123 98 77 61",
}
