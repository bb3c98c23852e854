#pragma once

#include "report/profile.hpp"

// The diagnosis in words and tables, for the terminal and the page alike.
namespace tutti::report {

// Headings are as for Table.
struct TextTable {
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;
};

std::string percentage(Seconds part, Seconds whole);

// Each has its largest rows first.
TextTable sites_table(const Diagnosis& diagnosis, bool with_computing);
TextTable causes_table(const Diagnosis& diagnosis, Seconds least = 0);
TextTable path_table(const Diagnosis& diagnosis);

// For a diagnosis with `what_if`: the changes that gain anything, and a sentence on how they were found.
TextTable gains_table(const Diagnosis& diagnosis);
std::string gains_remark(const Diagnosis& diagnosis);

// The collectives and the diagnosis of a simulated run, within one screen.
std::string run_summary(const Profile& profile);

}  // namespace tutti::report
