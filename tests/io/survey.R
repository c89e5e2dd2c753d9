# Writes survey.RData and survey.rds for test_exports.py. Run it with Rscript in this folder.
answers <- data.frame(
  why = c("très bon", NA, "too late"),
  mood = factor(c("good", NA, "bad"), levels = c("bad", "good"), ordered = TRUE),
  age = c(30L, NA, 50L),
  member = c(TRUE, FALSE, NA),
  day = as.Date(c("2024-01-31", NA, "2024-03-01")),
  sent = as.POSIXct(c("2024-01-31 10:30:00", NA, "2024-03-01 08:00:00"), tz = "UTC")
)
answers$party <- structure(c(1, 2, 1), labels = c(Left = 1, Right = 2),
                           class = c("haven_labelled", "vctrs_vctr", "double"))
class(answers) <- c("tbl_df", "tbl", "data.frame")
pilot <- data.frame(why = "only a test")
note <- "not a table"
save(answers, pilot, note, file = "survey.RData", compress = "xz")
saveRDS(answers, "survey.rds")
