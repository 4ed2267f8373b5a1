"""Word sense disambiguation tests. Brackets mark the word under test."""

import re

import pytest

CASE_TABLE = """
Turn [right] at the corner.                 RIGHT-DIRECTION
[Turn] left.                                caption
It is on your [right].                      RIGHT-DIRECTION
That's [right].                             RIGHT-CORRECT
Is this the [right] address?                RIGHT-CORRECT
You have the [right] to an interpreter.     spelled
I will be [right] with you.                 spelled
Go [right] ahead.                           spelled
Come [right away].                          FAST
[Right].                                    spelled
The bathroom is on the [left].              LEFT-DIRECTION
Show your [left] arm.                       LEFT-DIRECTION
The doctor [left] at five.                  LEAVE-DEPART
You have two pills [left].                  LEAVE-BEHIND
You [left] your card here.                  LEAVE-BEHIND
The boat [leaves] at dawn.                  LEAVE-DEPART
The [leaves] are wet.                       spelled
Please [leave] the building.                LEAVE-DEPART
[Leave] your bag here.                      LEAVE-BEHIND
You [can] wait here.                        CAN-ABLE
Put it in the trash [can].                  spelled
A [can] of beer.                            spelled
You [can't] wait here.                      CANNOT
I am [fine].                                FINE-WELL
You must pay a [fine].                      spelled
Read the [fine] print.                      spelled
Please [sign] here.                         SIGNATURE
Follow the [sign].                          spelled
I can [sign] a little.                      spelled
Do you know [sign language]?                SIGN-LANGUAGE
I will [check] your account.                CHECK-EXAMINE
Write a [check].                            CHECK-BANK
Please [check] in.                          spelled
[Check] this box.                           spelled
The bathroom is in the [back].              BACK-REAR
Does your [back] hurt?                      spelled
Come [back] tomorrow.                       spelled
There are [flies] in the tent.              spelled
She [flies] to Boston.                      spelled
[May] I help you?                           CAN-ABLE
It [may] hurt.                              MAYBE
Your appointment is in [May].               spelled
[May] 5 is a Friday.                        spelled
I [hope] you feel better.                   HOPE
[Hope] will see you now.                    spelled
[Bill] is here.                             spelled
We leave at [dawn].                         SUNRISE
Please ask [Dawn].                          spelled
The door is [green].                        GREEN
Mr. [Green] is here.                        spelled
My name is Ana [Green].                     spelled
It is on [Bank] Street.                     spelled
The [bank] is open.                         BANK
Stay on the river [bank].                   spelled
I [will] wait.                              WILL-FUTURE
[Will] is here.                             spelled
We need your [will].                        spelled
I [saw] your card.                          SEE
Use the [saw].                              spelled
Where are your [glasses]?                   GLASSES
Drink two [glasses] of water.               spelled
We [close] at five.                         CLOSE-SHUT
Your account is [closed].                   CLOSE-SHUT
The store is [close].                       spelled
[Take] this card.                           TAKE
[Take] two pills.                           PILL
We don't [take] cash.                       ACCEPT
[Take] your shoes off.                      spelled
It [takes] ten minutes.                     spelled
[Take a seat].                              SIT
I will [give] you a pen.                    GIVE
[Give] me your card.                        spelled
Don't [give up].                            GIVE-UP
We [paid] you.                              PAY
You will be [paid] on Friday.               spelled
Go to the [second] floor.                   2nd
Wait a [second].                            spelled
Take [one] pill.                            1
Which [one] do you want?                    spelled
[No one] is here.                           NONE PERSON
I need to [change] my address.              CHANGE
Here is your [change].                      spelled
Parking is [free].                          FREE
Are you [free] on Monday?                   spelled
I [like] it.                                LIKE-ENJOY
Would you [like] a bag?                     WANT
It looks [like] rain.                       spelled
The water is [cold].                        COLD
You have a [cold].                          COLD-ILLNESS
The [light] is red.                         LIGHT-LAMP
The box is [light].                         spelled
You need to [rest].                         REST
Pay the [rest] tomorrow.                    spelled
This is my [book].                          BOOK
Please [book] an appointment.               spelled
The water is [safe].                        SAFE
Put it in the [safe].                       spelled
What is your [last] name?                   LAST-FINAL
I was sick [last] Monday.                   PAST
It will [last] two hours.                   spelled
What [time] is it?                          TIME
Three [times] a day.                        spelled
Where do you [work]?                        WORK
The card doesn't [work].                    spelled
Are you [still] sick?                       STILL
Please hold [still].                        spelled
You [have to] pay.                          MUST
You don't [have to] pay.                    NEED
Do you [have] insurance?                    HAVE
[Have] you eaten?                           caption
[Do] you smoke?                             caption
Please [do] it today.                       DO-ACTIVITY
I am [going to] wait.                       WILL-FUTURE
I am [going] to work.                       GO
Be [fast].                                  FAST
You must [fast] for twelve hours.           spelled
Wait in [line].                             LINE-QUEUE
Stand behind the yellow [line].             spelled
Go to the [room].                           ROOM
There is no [room].                         spelled
[Park] here.                                PARK-VEHICLE
Go to the [park].                           spelled
It is your [turn].                          TURN-IN-ORDER
[Turn] the page.                            spelled
[Call] us tomorrow.                         CALL-PHONE
The nurse will [call] your name.            CALL-SUMMON
This is [called] a deposit.                 spelled
Are you a new [patient]?                    PATIENT-PERSON
Please be [patient].                        spelled
There is no [charge].                       COST
Who is in [charge]?                         spelled
I saw a [bear].                             BEAR
Please [bear] with me.                      spelled
It is [about] your account.                 ABOUT
It is [about] ten dollars.                  spelled
Pay [once] a month.                         ONCE
[Once] you pay, you can go.                 spelled
You need [a] pen.                           caption
You need vitamin [A].                       spelled
Go to window [A].                           spelled
I need [it].                                caption
Call the [IT] department.                   spelled
Come with [us].                             WE
Do you have a [US] passport?                spelled
I [am] here.                                caption
Come at 9 [am].                             spelled
Go [to] the door.                           caption
We are open Monday [to] Friday.             spelled
Look [there].                               THERE
[There] is a problem.                       caption
[No], thank you.                            NO
You have [no] money.                        NONE
It is your [turn] right now.                TURN-IN-ORDER
[Turn] right here.                          spelled
Go [straight] away from the lake.           spelled
What is [left]?                             spelled
[Leave] a message.                          spelled
Nothing is [left over].                     LEAVE-BEHIND
Go [left] over the bridge.                  spelled
Do you have a [complaint]?                  COMPLAIN
What is your main [complaint]?              spelled
We need a background [check].               spelled
Write a [check] mark.                       spelled
The [check] will clear on Monday.           CHECK-BANK
You have a [cold] hand.                     COLD
Sign this [form].                           FORM-PAPER
We need two [forms] of ID.                  spelled
Please [form] a line.                       spelled
It comes in liquid [form].                  spelled
The [interest] rate is low.                 INTEREST-MONEY
Thanks for your [interest] in this account.  spelled
It weighs three [pounds].                   WEIGH
It costs three [pounds].                    spelled
Do you want small [bills]?                  DOLLAR
You can pay your [bills] here.              spelled
We must check your [identity].              IDENTITY
What is your gender [identity]?             spelled
Bring a [plate].                            PLATE
What is your license [plate]?               spelled
Is that your [cat]?                         CAT
You need a [cat] scan.                      spelled
The [game] starts soon.                     GAME
Ask the [game] warden.                      spelled
Please [confirm] your appointment.          PROMISE
Please [confirm] your address.              spelled
The stamp is [missing].                     MISSING
You are [missing] the point.                spelled
You should [practice].                      PRACTICE
She left the [practice].                    spelled
We [ran out of] stamps.                     RUN-OUT
Don't [run out of] the building.            spelled
I will [scan] your passport.                SCAN
You need a [scan].                          spelled
The doctor is [running late].               LATE
One [moment], please.                       MINUTE
We are busy [at the moment].                NOW
Call the [moment] it hurts.                 spelled
What is your [current] address?             NOW
The [current] is strong.                    spelled
The water is [deep].                        DEEP
Take a [deep] breath.                       spelled
[Hold] this pen.                            HOLD
Breathe in and [hold] it.                   spelled
The bus [goes] there.                       GO
The stamp [goes] here.                      spelled
The price [went up].                        INCREASE
Your fever [went down].                     REDUCE
[Go] up the stairs.                         GO
Have you [had] a flu shot?                  spelled
The test shows [no] infection.              NONE
[Take] it at bedtime.                       spelled
Don't [take] this with milk.                spelled
[Take] no more than four a day.             spelled
[Take] the second door.                     spelled
The bed is [hard].                          HARD
It is [hard] to say.                        DIFFICULT
[Keep] your card.                           KEEP
[Keep] the wound dry.                       spelled
This is [good].                             GOOD
Your card is still [good].                  spelled
Pay [part] today.                           SOME
The [parts] are here.                       spelled
We can fit you [in] today.                  spelled
You need a [stress] test.                   spelled
Bring the note we [left].                   spelled
Sorry to [keep] you waiting.                spelled
[Take] these pills to the nurse.            TAKE
[Take] your medicine home.                  TAKE
[Take] this medicine with food.             PILL
[Take] it by mouth.                         spelled
Never [take] more than four.                spelled
It [takes] three to five business days.     spelled
Take half [to] one tablet.                  spelled
Sign the [tablet] and take your card.       spelled
Your son will be [seen] next.               spelled
Was the doctor [told]?                      spelled
The money was [sent] yesterday.             SEND
You [need not] come.                        NOT NEED
Your account is in good [standing].         spelled
The loan is for a [fixed] term.             spelled
We [dropped] the fee.                       spelled
What is your [legal] name?                  spelled
Do you have [gas]?                          spelled
The car needs [gas].                        GAS
Use the insulin [pen].                      spelled
Do you still [nurse]?                       spelled
Ask the [nurse].                            NURSE
Did the cream [work]?                       spelled
Where does your wife [work]?                WORK
Can you [keep] food down?                   spelled
Did you [lose] the baby?                    spelled
Did you [lose] your card?                   LOSE
Call us [once] a nurse has seen you.        spelled
Take it [once] a week.                      ONCE
You [must] be Mr. Jones.                    spelled
Reduce it [to] 5 mg.                        spelled
Go [to] room 5.                             caption
This is dose one [of] two.                  spelled
It happens to one [in] ten.                 spelled
We are half an hour [behind].               spelled
The exit is [behind] you.                   BEHIND
You can't [mail] perfume.                   SEND
We close early on [Fridays].                FRIDAY
Mrs. Brown [will] help you.                 WILL-FUTURE
Is Monday [free]?                           spelled
"""
CASES = [re.split(r"\s{2,}", line) for line in CASE_TABLE.strip().splitlines()]


def get_outcome(planner, marked_text):
    start = marked_text.index("[")
    plan = planner.plan(re.sub(r"[][]", "", marked_text))
    (item,) = (item for item in plan.items if item.span[0] <= start < item.span[1])
    assert item.span == (start, marked_text.index("]") - 1)
    return item.gloss if item.kind in ("sign", "number") else item.kind


@pytest.mark.parametrize(("marked_text", "expected"), CASES)
def test_context_selects_sense(planner, marked_text, expected):
    assert get_outcome(planner, marked_text) == expected


@pytest.mark.parametrize(("marked_text", "expected"), CASES)
def test_context_selects_sense_without_case_or_punctuation(planner, marked_text, expected):
    assert get_outcome(planner, re.sub(r"[.,?]", "", marked_text).lower()) == expected


def test_capitalized_word_is_treated_as_name(planner):
    assert get_outcome(planner, "Send it to Blue [Water] today.") == "spelled"
    assert get_outcome(planner, "Go to [Room] 204.") == "ROOM"


def test_hyphenated_word_is_not_signed_by_components(planner):
    assert get_outcome(planner, "It is a [left-hand] door.") == "spelled"
    assert get_outcome(planner, "It is a [10-day] visit.") == "10 DAY"
